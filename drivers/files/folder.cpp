#include "drivers/files/folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <algorithm>

#include "drivers/base/system_error.hpp"
#include "state/base/entropy.hpp"

namespace troupe::drivers {
namespace {

result<descriptor> open_beneath(int base, std::string_view path, int flags, std::uint64_t rules) {
  std::string relative(path.substr(std::min(path.find_first_not_of('/'), path.size())));
  if (relative.find('\0') != std::string::npos) {
    return fail(fault::invalid, "a path cannot hold a zero byte");
  }
  if (relative.empty()) relative = std::string(".");
  open_how how{.flags = static_cast<std::uint64_t>(flags | O_CLOEXEC),
               .mode = (flags & O_CREAT) != 0 ? 0600U : 0U,
               .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS | rules};
  // The kernel asks for another try when any rename on the machine races with a `..`.
  for (int tries = 0; tries < 64; ++tries) {
    const auto opened = syscall(SYS_openat2, base, relative.c_str(), &how, sizeof how);
    if (opened >= 0) return descriptor(static_cast<int>(opened));
    if (errno != EAGAIN) break;
  }
  if (errno == EXDEV) return fail(fault::forbidden, "\"{}\" leads out of its folder", path);
  return cannot("open", path);
}

result<> hand_over(int opened, std::string_view name, mode_t mode, std::optional<owner> given) {
  if (given && fchown(opened, given->user, given->group) != 0) return cannot("hand over", name);
  if (fchmod(opened, mode) != 0) return cannot("set the mode of", name);
  return {};
}

// Removes one tree. What lies too deep to hold a descriptor for each level moves to its top first.
class remover {
 public:
  result<> remove(const folder& parent, const std::string& name, int depth) {
    if (unlinkat(parent.number(), name.c_str(), 0) == 0 || errno == ENOENT) return {};
    if (errno != EISDIR) return cannot("remove", name);
    const auto found = open_beneath(parent.number(), name, O_PATH | O_DIRECTORY,
                                    RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
    if (!found) return fail(found);
    // Tools such as Go's module cache leave folders that even their owner cannot write to.
    if (geteuid() != 0) chmod(path_through_proc(found->get()).c_str(), 0700);
    if (depth == max_depth) return lift(parent, name);

    auto inner = open_beneath(found->get(), ".", O_RDONLY | O_DIRECTORY, 0);
    if (!inner) return fail(inner);
    if (auto emptied = empty(folder(std::move(*inner)), depth); !emptied) return emptied;
    if (unlinkat(parent.number(), name.c_str(), AT_REMOVEDIR) != 0) return cannot("remove", name);
    return {};
  }

 private:
  static constexpr int max_depth = 32;

  result<> empty(const folder& inner, int depth) {
    if (depth == 0) top_ = inner.number();
    auto names = inner.names();
    if (!names) return fail(names);
    while (!names->empty()) {
      if (auto removed = remove(inner, names->back(), depth + 1); !removed) return removed;
      names->pop_back();
      if (depth == 0 && names->empty()) names->swap(lifted_);
    }
    return {};
  }

  result<> lift(const folder& parent, const std::string& name) {
    lifted_.push_back(system_entropy().uuid());
    if (renameat(parent.number(), name.c_str(), top_, lifted_.back().c_str()) != 0) {
      return cannot("remove", name);
    }
    return {};
  }

  int top_ = -1;
  std::vector<std::string> lifted_;
};

}  // namespace

bool is_plain_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

std::string path_through_proc(int opened) { return fmt::format("/proc/self/fd/{}", opened); }

result<> write_all(const descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0) {
      return fail(fault_of(errno), "cannot write: {}", std::generic_category().message(errno));
    }
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return {};
}

result<folder> folder::open(const std::filesystem::path& path) {
  descriptor opened(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!opened) return cannot("open", path.native());
  return folder(std::move(opened));
}

result<descriptor> folder::open_file(std::string_view path, int flags, links rule) const {
  return open_beneath(number(), path, flags, rule == links::follow ? 0 : RESOLVE_NO_SYMLINKS);
}

result<folder> folder::enter(std::string_view path) const {
  auto opened = open_file(path, O_RDONLY | O_DIRECTORY);
  if (!opened) return fail(opened);
  return folder(std::move(*opened));
}

result<folder> folder::make(const std::string& name, mode_t mode,
                            std::optional<owner> given) const {
  if (!is_plain_name(name)) return fail(fault::invalid, "\"{}\" cannot name a folder", name);
  const bool made = mkdirat(number(), name.c_str(), 0700) == 0;
  if (!made && errno != EEXIST) return cannot("make", name);
  auto inner = enter(name);
  if (!inner) return inner;
  // One that still has the first mode was left half made by a crash.
  struct stat found{};
  if (made || (fstat(inner->number(), &found) == 0 && (found.st_mode & 07777) == 0700 &&
               found.st_uid == geteuid())) {
    if (auto set = hand_over(inner->number(), name, mode, given); !set) return fail(set);
  }
  return inner;
}

result<folder> folder::make_parents(const std::filesystem::path& path,
                                    std::optional<owner> given) const {
  const auto normal = path.relative_path().lexically_normal();
  if (!is_plain_name(path.filename().native()) || *normal.begin() == "..") {
    return fail(fault::forbidden, "\"{}\" does not name a file beneath its folder", path.native());
  }
  auto inner = enter(".");
  for (const auto& name : normal.parent_path()) {
    if (!inner) break;
    auto next = inner->enter(name.native());
    inner = next ? std::move(next) : inner->make(name, 0755, given);
  }
  return inner;
}

result<descriptor> folder::create(const std::filesystem::path& path, mode_t mode,
                                  std::optional<owner> given) const {
  const auto parent = make_parents(path, given);
  if (!parent) return fail(parent);
  // Writing to a file that is there would also write to whatever it is a hard link of.
  unlinkat(parent->number(), path.filename().c_str(), 0);
  auto file = parent->open_file(path.filename().native(), O_WRONLY | O_CREAT | O_EXCL);
  if (!file) return file;
  if (auto set = hand_over(file->get(), path.native(), mode, given); !set) return fail(set);
  return file;
}

result<> folder::replace(const std::filesystem::path& path, std::string_view bytes, mode_t mode,
                         std::optional<owner> given) const {
  const auto parent = make_parents(path, given);
  if (!parent) return fail(parent);
  const auto name = path.filename().native();
  // The same each time, so that what a crash leaves is replaced too.
  const auto draft = fmt::format(".{:x}.new", std::hash<std::string>()(name));
  auto outcome = parent->create(draft, mode, given).and_then([&](const descriptor& file) {
    return write_all(file, bytes);
  });
  const int inner = parent->number();
  if (outcome && renameat(inner, draft.c_str(), inner, name.c_str()) != 0) {
    outcome = cannot("replace", name);
  }
  if (outcome) return {};
  unlinkat(inner, draft.c_str(), 0);
  return fail(outcome.error().kind, "\"{}\": {}", path.native(), outcome.error().message);
}

result<std::vector<std::string>> folder::names() const {
  auto again = open_file(".", O_RDONLY | O_DIRECTORY);
  if (!again) return fail(again);
  DIR* listing = fdopendir(again->get());
  if (listing == nullptr) return cannot("list", ".");
  again->release();
  std::vector<std::string> found;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this listing.
  while (const dirent* entry = readdir(listing)) {
    if (is_plain_name(entry->d_name)) found.emplace_back(entry->d_name);
  }
  closedir(listing);
  std::ranges::sort(found);
  return found;
}

result<struct stat> folder::status(const std::string& name) const {
  struct stat found{};
  if (fstatat(number(), name.c_str(), &found, AT_SYMLINK_NOFOLLOW) != 0) {
    return cannot("inspect", name);
  }
  return found;
}

result<> folder::remove(const std::string& name) const {
  if (!is_plain_name(name)) return fail(fault::invalid, "\"{}\" cannot name a file", name);
  return remover().remove(*this, name, 0);
}

}  // namespace troupe::drivers
