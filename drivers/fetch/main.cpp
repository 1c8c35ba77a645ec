// Exits with 0, with 1 if trying again may help, or with 2. It says why on standard error.
#include <fcntl.h>
#include <sys/sendfile.h>
#include <array>
#include <climits>
#include <clocale>
#include <csignal>

#include "drivers/base/system_error.hpp"
#include "drivers/fetch/steps.hpp"

namespace troupe::fetch {
namespace {

namespace fs = std::filesystem;
using drivers::cannot;
using drivers::folder;
using drivers::owner;

constexpr int max_depth = 200;

// For secrets/, which is a file system of its own.
result<> copy(const folder& from, const std::string& name, const folder& to,
              const std::string& new_name, mode_t mode) {
  if (S_ISLNK(mode)) {
    std::array<char, PATH_MAX + 1> target{};
    unlinkat(to.number(), new_name.c_str(), 0);
    if (readlinkat(from.number(), name.c_str(), target.data(), PATH_MAX) < 0 ||
        symlinkat(target.data(), to.number(), new_name.c_str()) != 0) {
      return cannot("make", new_name);
    }
    return {};
  }
  const auto source = from.open_file(name, O_RDONLY);
  if (!source) return fail(source);
  const auto file = to.create(new_name, mode & 0777U);
  if (!file) return fail(file);
  ssize_t sent = 0;
  while ((sent = sendfile(file->get(), source->get(), nullptr, INT_MAX)) > 0) continue;
  if (sent < 0) return cannot("write", new_name);
  return {};
}

// Moves an entry and all beneath it, among what is there already.
result<> move(const folder& from, const std::string& name, const folder& to,
              const std::string& new_name, std::optional<owner> given, int depth) {
  const auto found = from.status(name);
  if (!found) return fail(found);
  if (!S_ISDIR(found->st_mode)) {
    if (renameat(from.number(), name.c_str(), to.number(), new_name.c_str()) != 0) {
      if (errno != EXDEV) return cannot("make", new_name);
      if (auto copied = copy(from, name, to, new_name, found->st_mode); !copied) return copied;
    }
    if (given && fchownat(to.number(), new_name.c_str(), given->user, given->group,
                          AT_SYMLINK_NOFOLLOW) != 0) {
      return cannot("hand over", new_name);
    }
    return {};
  }
  if (depth == max_depth) return fail(fault::invalid, "its folders are nested too deeply");
  const auto inner = from.enter(name);
  auto target = to.enter(new_name);
  if (!target) target = to.make(new_name, found->st_mode & 0777U, given);
  if (!inner || !target) return inner ? fail(target) : fail(inner);
  const auto names = inner->names();
  if (!names) return fail(names);
  for (const auto& each : *names) {
    if (auto moved = move(*inner, each, *target, each, given, depth + 1); !moved) return moved;
  }
  return {};
}

// The part of the staged tree that is wanted. A "*" stands for the only entry of its folder.
result<fs::path> select_part(const folder& staging, const std::string& subfolder, bool one_file) {
  fs::path chosen = "tree";
  auto parts = fs::path(subfolder).relative_path().lexically_normal();
  if (one_file && subfolder.empty()) parts = "*";
  for (const auto& part : parts) {
    if (part.empty() || part == ".") continue;
    const auto names = staging.enter(chosen.native()).and_then(&folder::names);
    if (!names) return fail(names);
    if (part == "*" && names->size() != 1) {
      return fail(fault::invalid, "it has {} entries where one is expected", names->size());
    }
    if (part != "*" && std::ranges::count(*names, part.native()) == 0) {
      return fail(fault::invalid, "it has no {:?}", subfolder);
    }
    chosen /= part == "*" ? fs::path(names->front()) : part;
  }
  return chosen;
}

result<> install(const pb::FetchOrder& order, const spec::artifact_source& source,
                 const folder& staging, const folder& top) {
  const auto part = select_part(staging, source.subfolder, order.artifact().mode() == "file");
  if (!part) return fail(part);
  std::optional<owner> given;
  if (order.hand_over()) given = owner{.user = order.user(), .group = order.group()};
  const auto from = staging.make_parents(*part);
  if (!from) return fail(from);
  fs::path target = order.artifact().destination();
  const auto found = from->status(part->filename());
  if (found && !S_ISDIR(found->st_mode) && order.artifact().mode() != "file") {
    target /= part->filename();
  }
  const auto to = top.make_parents(target, given);
  if (!to) return fail(to);
  return move(*from, part->filename(), *to, target.filename(), given, 0);
}

result<> carry_out(const pb::FetchOrder& order) {
  const auto& artifact = order.artifact();
  const auto source = spec::parse_artifact_source(
      artifact.source(), {artifact.getter_options().begin(), artifact.getter_options().end()});
  if (!source) return fail(source);
  const auto top = folder::open(order.allocation_folder());
  if (!top) return fail(top);
  if (auto cleared = top->remove(order.staging_name()); !cleared) return cleared;
  const auto staging = top->make(order.staging_name(), 0700);
  if (!staging) return fail(staging);
  if (const auto tree = staging->make("tree", 0755); !tree) return fail(tree);
  if (fchdir(staging->number()) != 0) return cannot("enter", order.staging_name());

  auto done = (source->is_git ? get_with_git : get_over_http)(order, *source, *staging);
  if (done) done = install(order, *source, *staging, *top);
  const auto cleared = top->remove(order.staging_name());
  return done ? cleared : done;
}

}  // namespace
}  // namespace troupe::fetch

int main() {
  // The agent has died, and git must not go on without it.
  std::signal(SIGTERM, [](int) { kill(0, SIGKILL); });
  // libarchive turns names into the locale's text.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  umask(022);
  troupe::pb::FetchOrder order;
  if (isatty(STDIN_FILENO) != 0 || !order.ParseFromFileDescriptor(STDIN_FILENO)) {
    fmt::print(stderr, "troupe-fetch gets artifacts for the Troupe agent, which runs it.\n");
    return 2;
  }
  const auto done = troupe::fetch::carry_out(order);
  if (done) return 0;
  fmt::print(stderr, "{}\n", done.error().message);
  return done.error().kind == troupe::fault::unavailable ? 1 : 2;
}
