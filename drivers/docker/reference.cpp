#include "drivers/docker/reference.hpp"

#include <absl/strings/escaping.h>
#include <algorithm>

#include "drivers/base/program.hpp"
#include "drivers/docker/site.hpp"
#include "drivers/task/setup.hpp"
#include "spec/text/file.hpp"
#include "spec/text/words.hpp"
#include "state/json/codec.hpp"

namespace troupe::drivers::docker {
namespace {

using maybe_credentials = result<std::optional<api::Credentials>>;

constexpr std::string_view hub = "docker.io";
constexpr std::string_view hub_key = "https://index.docker.io/v1/";

std::string_view without_scheme(std::string_view text) { return spec::split(text, "://").back(); }

// From a key such as "https://index.docker.io/v1/".
std::string registry_in(std::string_view text) {
  const auto host = spec::split(without_scheme(text), "/").front();
  return std::string(spec::is_one_of(host, "index.docker.io registry-1.docker.io") ? hub : host);
}

template <class Map>
const typename Map::mapped_type* entry_for(const Map& entries, const std::string& registry) {
  const typename Map::value_type* best = nullptr;
  for (const auto& entry : entries) {
    if (entry.first == registry) return &entry.second;
    if (registry_in(entry.first) == registry && (best == nullptr || entry.first < best->first)) {
      best = &entry;
    }
  }
  return best != nullptr ? &best->second : nullptr;
}

maybe_credentials ask_helper(const std::string& helper, const std::string& registry) {
  if (helper.empty()) return std::nullopt;
  const auto name = "docker-credential-" + helper;
  const auto ran = run_program({.words = {name, "get"},
                                .environment = inheritable_environment({}),
                                .input = registry == hub ? std::string(hub_key) : registry});
  if (!ran) return fail(ran);
  if (ran->exit_code != 0) {
    if (ran->output.starts_with("credentials not found")) return std::nullopt;
    return fail(fault::unavailable, "{} exited with {}: {:.200}", name, ran->exit_code,
                spec::trim(ran->errors.empty() ? ran->output : ran->errors));
  }
  api::Credentials found;
  if (!json::decode(ran->output, found)) return fail(fault::invalid, "{} did not print JSON", name);
  if (found.username() == "<token>") {
    found.clear_username();
    found.set_identity_token(found.secret());
  } else {
    found.set_password(found.secret());
  }
  found.clear_secret();
  return found;
}

maybe_credentials look_in_file(const std::string& path, const std::string& registry) {
  if (path.empty()) return std::nullopt;
  const auto text = spec::read_file(path);
  if (!text) return fail(text);
  api::AuthFile file;
  // The decoder's own message could quote a secret.
  if (!json::decode(*text, file)) return fail(fault::invalid, "{:?} is not a Docker config", path);
  if (const auto* listed = entry_for(file.auths(), registry)) {
    auto found = *listed;
    if (const auto colon = found.auth().find(':'); colon != std::string::npos) {
      found.set_username(found.auth().substr(0, colon));
      found.set_password(found.auth().substr(colon + 1));
    }
    found.clear_auth();
    if (!found.username().empty() || !found.identity_token().empty()) return found;
  }
  const auto* helper = entry_for(file.cred_helpers(), registry);
  return ask_helper(helper != nullptr ? *helper : file.creds_store(), registry);
}

maybe_credentials look_up(const std::string& registry, const pb::DockerTask::Auth& own,
                          const pb::DockerPlugin::Auth& of_node) {
  if (!own.username().empty() || !own.password().empty()) {
    api::Credentials given;
    given.set_username(own.username());
    given.set_password(own.password());
    given.set_email(own.email());
    given.set_server_address(own.server_address());
    return given;
  }
  auto found = look_in_file(of_node.config(), registry);
  return !found || *found ? found : ask_helper(of_node.helper(), registry);
}

}  // namespace

reference read_reference(std::string_view image) {
  image = without_scheme(image);
  const auto parts = spec::split(image, "/");
  const bool names_registry =
      parts.size() > 1 &&
      (parts[0] == "localhost" || parts[0].find_first_of(".:") != std::string_view::npos);
  // With no tag, an engine would pull every tag.
  auto text =
      fmt::format("{}{}", image, parts.back().find(':') == std::string_view::npos ? ":latest" : "");
  const bool is_latest = text.ends_with(":latest");
  return {.text = std::move(text),
          .registry = names_registry ? registry_in(parts[0]) : std::string(hub),
          .is_latest = is_latest};
}

result<std::string> credentials_for(const reference& image, const pb::DockerTask::Auth& own,
                                    const pb::DockerPlugin::Auth& of_node) {
  auto found = look_up(image.registry, own, of_node);
  if (!found) {
    return fail(fault::unavailable, "cannot get the credentials for {}: {}", image.registry,
                found.error().message);
  }
  if (!*found) return "";
  auto& credentials = **found;
  if (credentials.server_address().empty()) credentials.set_server_address(image.registry);
  // The API wants the alphabet for URLs, but with the padding that Abseil leaves out of that.
  auto encoded = absl::WebSafeBase64Escape(json::encode(credentials));
  encoded.resize((encoded.size() + 3) / 4 * 4, '=');
  return encoded;
}

}  // namespace troupe::drivers::docker
