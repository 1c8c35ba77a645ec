#include <absl/strings/escaping.h>
#include <spawn.h>
#include <sys/wait.h>

#include "drivers/base/argv.hpp"
#include "drivers/base/system_error.hpp"
#include "drivers/fetch/steps.hpp"

namespace troupe::fetch {
namespace {

// It stays in this program's process group, to be ended with it, and shares its standard error.
result<> git(std::vector<std::string> words) {
  words.insert(words.begin(), {"git", "-c", "advice.detachedHead=false"});
  const auto pointers = drivers::pointers_to(words);
  pid_t child = 0;
  if (const int failure = posix_spawnp(&child, "git", nullptr, nullptr, pointers.data(), environ)) {
    return drivers::cannot("run", "git", failure);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (status != 0) return fail(fault::unavailable, "git failed");
  return {};
}

result<> offer_key(const pb::FetchOrder& order, const std::string& encoded,
                   const drivers::folder& staging) {
  std::string key;
  if (!absl::Base64Unescape(encoded, &key)) return fail(fault::invalid, "sshkey is not base64");
  // Through the environment, so that no shell reads the path.
  const auto path = std::filesystem::path(order.allocation_folder()) / order.staging_name() / "key";
  setenv("TROUPE_SSH_KEY", path.c_str(), 1);
  const char* usual = getenv("GIT_SSH_COMMAND");
  const auto command = fmt::format(R"({} -i "$TROUPE_SSH_KEY")", usual != nullptr ? usual : "ssh");
  setenv("GIT_SSH_COMMAND", command.c_str(), 1);
  return staging.replace("key", key, 0600, std::nullopt);
}

}  // namespace

result<> get_with_git(const pb::FetchOrder& order, const spec::artifact_source& source,
                      const drivers::folder& staging) {
  // Neither the source nor a submodule may name a folder of the node's, or a command.
  setenv("GIT_ALLOW_PROTOCOL", "http:https:ssh:git", 1);
  setenv("GIT_TERMINAL_PROMPT", "0", 1);
  if (order.artifact().insecure()) setenv("GIT_SSL_NO_VERIFY", "1", 1);
  if (!source.ssh_key.empty()) {
    if (auto offered = offer_key(order, source.ssh_key, staging); !offered) return offered;
  }
  const bool is_shallow = !source.depth.empty() && source.depth != "0";
  std::vector<std::string> clone{"clone", "--quiet"};
  if (is_shallow) clone.push_back("--depth=" + source.depth);
  if (is_shallow && !source.ref.empty()) clone.push_back("--branch=" + source.ref);
  clone.insert(clone.end(), {"--", source.url, "tree"});
  auto done = git(clone);
  if (done && !is_shallow && !source.ref.empty()) {
    done = git({"-C", "tree", "checkout", "--quiet", source.ref, "--"});
  }
  if (done) done = git({"-C", "tree", "submodule", "--quiet", "update", "--init", "--recursive"});
  // The task's files are readable through the API, and the address may hold a password.
  const auto shown = source.url.starts_with("http") ? spec::public_url(source.url) : source.url;
  if (done) done = git({"-C", "tree", "remote", "set-url", "--", "origin", shown});
  if (done) done = git({"-C", "tree", "reflog", "expire", "--expire=all", "--all"});
  return done;
}

}  // namespace troupe::fetch
