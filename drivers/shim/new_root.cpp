#include "drivers/shim/new_root.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>

namespace troupe::shim {
namespace {

using drivers::descriptor;

descriptor find(int base, const char* path, int flags, std::uint64_t rules) {
  open_how how{.flags = static_cast<std::uint64_t>(flags | O_PATH | O_CLOEXEC),
               .mode = 0,
               .resolve = rules | RESOLVE_NO_MAGICLINKS};
  long found = -1;
  // The kernel asks for another try when any mount or rename on the machine races with a `..`.
  for (int tries = 0; tries < 64; ++tries) {
    found = syscall(SYS_openat2, base, path, &how, sizeof how);
    if (found >= 0 || errno != EAGAIN) break;
  }
  return descriptor(static_cast<int>(found));
}

// A copy of the mounts at `source`, which is attached nowhere yet.
descriptor copy_tree(const char* source, std::uint64_t attributes, bool follow_host) {
  const auto found = find(AT_FDCWD, source, 0, RESOLVE_NO_SYMLINKS);
  if (!found) return {};
  constexpr unsigned whole = AT_EMPTY_PATH | AT_RECURSIVE;
  descriptor tree(open_tree(found.get(), "", whole | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC));
  mount_attr wanted{};
  wanted.attr_set = attributes;
  wanted.propagation = follow_host ? MS_SLAVE : MS_PRIVATE;
  if (!tree || mount_setattr(tree.get(), "", whole, &wanted, sizeof wanted) != 0) return {};
  return tree;
}

bool write_file(const char* name, const char* text) {
  unlink(name);
  const descriptor file(open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  const auto size = static_cast<ssize_t>(std::strlen(text));
  errno = file ? ENOSPC : errno;
  return file && write(file.get(), text, size) == size;
}

}  // namespace

bool new_root::take(const step& next) {
  switch (next.kind) {
    case action::begin_root:
      return begin(next.source);
    case action::bind:
    case action::bind_volume:
      return bind(next);
    case action::make_file:
      return static_cast<bool>(reach(next.target, entry::file, true));
    case action::make_folder:
      return static_cast<bool>(reach(next.target, entry::folder, true));
    case action::enter_root:
      return enter();
    default:
      return change_folder(next);
  }
}

// Attached on top of the old root, where it hides nothing: paths still start beneath it.
bool new_root::begin(const char* source) {
  umask_ = umask(022);
  top_ = copy_tree(source, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV, false);
  return top_ && move_mount(top_.get(), "", AT_FDCWD, "/", MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

bool new_root::bind(const step& next) const {
  const auto tree = copy_tree(next.source, next.number, *next.text != '\0');
  struct stat status{};
  if (!tree || fstat(tree.get(), &status) != 0) return false;
  const auto place = reach(next.target, S_ISDIR(status.st_mode) ? entry::folder : entry::file,
                           next.kind == action::bind_volume);
  return place && move_mount(tree.get(), "", place.get(), "",
                             MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

bool new_root::change_folder(const step& next) const {
  const auto place = reach(next.target, entry::folder);
  if (!place || fchdir(place.get()) != 0) return false;
  switch (next.kind) {
    case action::mount:
      return mount(next.source, ".", next.source, next.number, next.text) == 0;
    case action::link:
      return symlink(next.text, next.source) == 0 || errno == EEXIST;
    case action::write:
      return write_file(next.source, next.text);
    case action::seal: {
      mount_attr wanted{};
      wanted.attr_set = MOUNT_ATTR_RDONLY;
      return mount_setattr(AT_FDCWD, ".", 0, &wanted, sizeof wanted) == 0;
    }
    default:
      errno = EINVAL;
      return false;
  }
}

bool new_root::enter() {
  umask(umask_);
  const descriptor top = std::move(top_);
  return fchdir(top.get()) == 0 && syscall(SYS_pivot_root, ".", ".") == 0 &&
         umount2(".", MNT_DETACH) == 0 && chdir("/") == 0;
}

// The task may have changed its folder in an earlier run, so the kernel keeps each path inside.
descriptor new_root::reach(const char* target, entry kind, bool follow_links) const {
  const std::uint64_t rules = RESOLVE_IN_ROOT | (follow_links ? 0 : RESOLVE_NO_SYMLINKS);
  const int last_flags = kind == entry::file ? O_NOFOLLOW : O_DIRECTORY;
  if (auto found = find(top_.get(), target, last_flags, rules); found || errno != ENOENT) {
    return found;
  }
  std::array<char, PATH_MAX> path{};
  (void)std::snprintf(path.data(), path.size(), "%s", target);
  descriptor parent = find(top_.get(), "/", O_DIRECTORY, rules);
  for (char* name = path.data() + 1; parent;) {
    char* end = std::strchr(name, '/');
    if (end != nullptr) *end = '\0';
    const int flags = end == nullptr ? last_flags : O_DIRECTORY;
    auto found = find(top_.get(), path.data(), flags, rules);
    if (!found && errno == ENOENT &&
        (flags == O_DIRECTORY ? mkdirat(parent.get(), name, 0755)
                              : mknodat(parent.get(), name, S_IFREG | 0644, 0)) == 0) {
      found = find(top_.get(), path.data(), flags, rules);
    }
    if (end == nullptr) return found;
    *end = '/';
    name = end + 1;
    parent = std::move(found);
  }
  return {};
}

}  // namespace troupe::shim
