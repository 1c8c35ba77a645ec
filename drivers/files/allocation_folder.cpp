#include "drivers/files/allocation_folder.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <algorithm>
#include <cstdio>

#include "drivers/base/kernel_text.hpp"
#include "drivers/base/system_error.hpp"
#include "drivers/files/drafts.hpp"
#include "state/base/utf8.hpp"

namespace troupe::drivers {
namespace {

struct planned_folder {
  const char* name;
  mode_t mode;
};

// As Go prints it.
std::string mode_text(mode_t mode) {
  std::string text;
  const auto mark = [&](bool holds, const char* letters) { text += holds ? letters : ""; };
  mark(S_ISDIR(mode), "d");
  mark(S_ISLNK(mode), "L");
  mark(S_ISBLK(mode) || S_ISCHR(mode), "D");
  mark(S_ISFIFO(mode), "p");
  mark(S_ISSOCK(mode), "S");
  mark((mode & S_ISUID) != 0, "u");
  mark((mode & S_ISGID) != 0, "g");
  mark(S_ISCHR(mode), "c");
  mark((mode & S_ISVTX) != 0, "t");
  mark(text.empty(), "-");
  mode_t bit = S_IRUSR;
  for (const char letter : std::string_view("rwxrwxrwx")) {
    text += (mode & bit) != 0 ? letter : '-';
    bit >>= 1U;
  }
  return text;
}

pb::FileInfo file_info(const std::string& name, const struct stat& status) {
  pb::FileInfo info;
  info.set_name(mend_utf8(name));
  info.set_is_dir(S_ISDIR(status.st_mode));
  info.set_size(status.st_size);
  info.set_file_mode(mode_text(status.st_mode));
  info.set_mod_time((status.st_mtim.tv_sec * 1'000'000'000) + status.st_mtim.tv_nsec);
  return info;
}

result<descriptor> reopen(const descriptor& handle, std::string_view path, int flags) {
  descriptor opened(::open(path_through_proc(handle.get()).c_str(), flags | O_CLOEXEC));
  if (!opened) return cannot("open", path);
  return opened;
}

std::filesystem::path true_path(int opened) {
  std::error_code ignored;
  return std::filesystem::read_symlink(path_through_proc(opened), ignored);
}

// False, with errno set, if it fails.
bool mount_memory(const folder& place, const secrets_plan& plan) {
  const auto given = plan.given.value_or(owner());
  const auto options = fmt::format("size={}m,mode={:o},uid={},gid={}", plan.megabytes,
                                   plan.for_any_user ? 0777 : 0700, given.user, given.group);
  const auto mount_with = [&](const std::string& text) {
    return mount("tmpfs", path_through_proc(place.number()).c_str(), "tmpfs", MS_NOSUID | MS_NODEV,
                 text.c_str()) == 0;
  };
  // Linux knows the option only from 6.4 on.
  return mount_with(options + ",noswap") || mount_with(options);
}

}  // namespace

result<allocation_folder> allocation_folder::open(const folder& all, const std::string& id) {
  if (!is_plain_name(id)) return fail(fault::invalid, "\"{}\" is no allocation ID", id);
  auto top = all.enter(id);
  if (!top) return fail(top);
  return allocation_folder(std::move(*top));
}

result<allocation_folder> allocation_folder::make(const folder& all, const std::string& id) {
  if (!is_plain_name(id)) return fail(fault::invalid, "\"{}\" is no allocation ID", id);
  // There may be no draft, or the folder may be there already.
  renameat2(all.number(), draft_name(id).c_str(), all.number(), id.c_str(), RENAME_NOREPLACE);
  auto top = all.make(id, 0755);
  if (!top) return fail(top);
  const auto shared = top->make("alloc", 0777);
  if (!shared) return fail(shared);
  for (const auto& [name, mode] : {planned_folder{"data", 0777}, {"logs", 01777}, {"tmp", 01777}}) {
    if (const auto made = shared->make(name, mode); !made) return fail(made);
  }
  return allocation_folder(std::move(*top));
}

result<> allocation_folder::remove(const folder& all, const std::string& id) {
  if (const auto top = all.enter(id); top && geteuid() == 0) {
    for (const auto& name : top->names().value_or(std::vector<std::string>())) {
      const auto task = top->enter(name);
      if (!task || name == "alloc") continue;
      const auto secrets = path_through_proc(task->number()) + "/secrets";
      umount2(secrets.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
    }
  }
  return all.remove(id).and_then([&] { return all.remove(draft_name(id)); });
}

result<folder> allocation_folder::make_task(const std::string& task,
                                            std::optional<owner> given) const {
  if (task == "alloc") return fail(fault::invalid, "a task cannot be named \"alloc\"");
  const auto own = top_.make(task, 0755);
  if (!own) return fail(own);
  // It may have been made for a predecessor's data, before the user was known.
  if (given && fchown(own->number(), given->user, given->group) != 0) {
    return cannot("hand over", task);
  }
  for (const auto& [name, mode] : {planned_folder{"secrets", 0700}, {"tmp", 01777}}) {
    if (const auto made = own->make(name, mode, given); !made) return fail(made);
  }
  return own->make("local", 0777, given);
}

result<> allocation_folder::shelter_secrets(const std::string& task,
                                            const secrets_plan& plan) const {
  const auto own = top_.enter(task);
  if (!own) return fail(own);
  const auto secrets = own->enter("secrets");
  if (!secrets) return fail(secrets);
  // A container is given the folder itself, so the one above it can keep the node's users out.
  // That one is sticky only so that folder::make does not take it to be half made.
  if (plan.for_any_user &&
      (fchmod(own->number(), 01700) != 0 || fchmod(secrets->number(), 0777) != 0)) {
    return cannot("set the mode of", "secrets");
  }
  const auto device_of = [](const folder& one) {
    return one.status(".").map([](const auto& status) { return status.st_dev; }).value_or(0);
  };
  if (geteuid() != 0 || device_of(*own) != device_of(*secrets)) return {};
  // A mount would hide what a task has kept there while it was on disk.
  if (const auto kept = secrets->names(); !kept || !kept->empty()) return {};
  // Root may lack the right, as in a container.
  if (mount_memory(*secrets, plan) || errno == EPERM || errno == EACCES) return {};
  return cannot("mount", "secrets");
}

result<allocation_folder::found_file> allocation_folder::find_public(std::string_view path) const {
  auto handle = top_.open_file(path, O_PATH, links::follow);
  if (!handle) return fail(handle);
  found_file found{.handle = std::move(*handle)};
  if (fstat(found.handle.get(), &found.status) != 0) return cannot("inspect", path);

  // Judged by where the file really is, so that no link or spelling gets around it.
  const auto place = true_path(found.handle.get()).lexically_relative(true_path(top_.number()));
  const auto parts = split(place.native(), "/");
  if (parts.empty() || (parts.size() > 1 && parts[0] != "alloc" && parts[1] == "secrets")) {
    return fail(fault::forbidden, "\"{}\" is secret, and cannot be read through the API", path);
  }
  return found;
}

result<std::vector<pb::FileInfo>> allocation_folder::list(std::string_view path) const {
  const auto found = find_public(path);
  if (!found) return fail(found);
  if (!S_ISDIR(found->status.st_mode)) return fail(fault::invalid, "\"{}\" is no folder", path);
  auto opened = reopen(found->handle, path, O_RDONLY | O_DIRECTORY);
  if (!opened) return fail(opened);
  const folder listed(std::move(*opened));
  const auto names = listed.names();
  if (!names) return fail(names);
  std::vector<pb::FileInfo> entries;
  for (const auto& name : *names) {
    if (const auto status = listed.status(name)) entries.push_back(file_info(name, *status));
  }
  return entries;
}

result<pb::FileInfo> allocation_folder::describe(std::string_view path) const {
  const auto found = find_public(path);
  if (!found) return fail(found);
  const auto parts = split(path, "/");
  auto info = file_info(parts.empty() ? "/" : std::string(parts.back()), found->status);
  info.set_content_type("application/octet-stream");
  return info;
}

result<descriptor> allocation_folder::read(std::string_view path) const {
  const auto found = find_public(path);
  if (!found) return fail(found);
  if (!S_ISREG(found->status.st_mode)) {
    return fail(fault::invalid, "\"{}\" is not a regular file", path);
  }
  return reopen(found->handle, path, O_RDONLY);
}

result<std::vector<log_file>> allocation_folder::logs(const std::string& task,
                                                      std::string_view stream) const {
  const auto all = top_.enter("alloc/logs");
  if (!all) return fail(all);
  const auto names = all->names();
  if (!names) return fail(names);
  const auto prefix = fmt::format("{}.{}.", task, stream);
  std::vector<log_file> found;
  for (const auto& name : *names) {
    if (!name.starts_with(prefix)) continue;
    const auto index = leading_number(std::string_view(name).substr(prefix.size()));
    const auto status = all->status(name);
    if (name != prefix + std::to_string(index) || !status) continue;
    found.push_back({.path = "alloc/logs/" + name,
                     .index = index,
                     .size = static_cast<std::uint64_t>(status->st_size)});
  }
  std::ranges::sort(found, {}, &log_file::index);
  return found;
}

}  // namespace troupe::drivers
