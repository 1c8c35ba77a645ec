#include "drivers/exec/root.hpp"

#include <sys/mount.h>
#include <algorithm>
#include <ranges>
#include <set>

#include "drivers/base/system_error.hpp"
#include "drivers/files/folder.hpp"
#include "drivers/task/resolver.hpp"

namespace troupe::drivers {
namespace {

namespace fs = std::filesystem;
using shim::action;

constexpr std::uint64_t plain_files = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
constexpr std::uint64_t inert = MS_NOSUID | MS_NODEV | MS_NOEXEC;

// Absolute, with no dots and no slash at its end.
fs::path inner_path(const std::string& written) {
  const auto path = ("/" / fs::path(written).relative_path()).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

// Also if they are the same.
bool is_within(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

fs::path moved(const fs::path& path, const fs::path& from, const fs::path& to) {
  return path == from ? to : to / path.lexically_relative(from);
}

fs::file_type type_of(const fs::path& path) {
  std::error_code ignored;
  return fs::symlink_status(path, ignored).type();
}

std::string overlay_options(const fs::path& lower) {
  std::string options = "upperdir=upper,workdir=work,lowerdir=";
  for (const char letter : lower.native()) {
    if (letter == ',' || letter == ':' || letter == '\\') options += '\\';
    options += letter;
  }
  return options;
}

struct system_part {
  fs::path source;       // With its links followed.
  bool aliased = false;  // On the node its place holds a link, as /bin often does.
  // Something is to be added to it, so it lies beneath a layer in memory until it is sealed.
  bool layered = false;
};

using part_map = std::map<fs::path, system_part>;  // By their places, so the outer ones come first.

class planner {
 public:
  planner(const launch& given, const fs::path& task_folder, folder own)
      : given_(given), task_folder_(task_folder), own_(std::move(own)) {}

  void choose_parts(const std::map<std::string, std::string>& system_folders) {
    for (const auto& [written, destination] : system_folders) {
      std::error_code missing;
      const auto source = fs::canonical(written, missing);
      const auto place = inner_path(destination);
      if (missing || (place == source && shows(source))) continue;
      parts_[place] = {.source = source,
                       .aliased = inner_path(written) == place && source != place};
    }
    for (const auto& [place, part] : parts_) {
      if (const auto outer = part_above(place); outer != parts_.end())
        outer->second.aliased = false;
      make_room(place, false);
    }
  }

  void add_resolver() {
    const auto write = [&](const char* name, std::string text) {
      parts_.erase(fs::path("/etc") / name);
      make_room(fs::path("/etc") / name, true);
      additions_.push_back(
          {.kind = action::write, .source = name, .target = "/etc", .text = std::move(text)});
    };
    if (given_.network) write("hosts", hosts_text(*given_.network));
    const auto dns = dns_for(given_);
    std::error_code missing;
    const auto of_node = fs::canonical("/etc/resolv.conf", missing);
    if (!dns && (missing || (!given_.network && shows(of_node)))) return;
    const auto text = node_resolv_conf(given_.network != nullptr);
    write("resolv.conf", dns ? resolv_conf_text(*dns, text) : text);
  }

  // Templates and artifacts may have gone to a place such as etc/, which a mount would hide.
  void add_own_files() {
    for (auto& [place, part] : parts_) {
      const auto covered = own_.enter(place.native());
      if (!covered) continue;
      part.aliased = false;
      merge(*covered, place, part.source);
    }
  }

  result<> add_volumes() {
    for (const auto& volume : given_.volumes) {
      std::error_code failure;
      const auto source = fs::canonical(volume.source, failure);
      if (failure) return cannot("mount", volume.source.native(), failure.value());
      const auto place = inner_path(volume.destination);
      if (make_room(place, false)) {
        const bool is_folder = type_of(source) == fs::file_type::directory;
        additions_.push_back(
            {.kind = is_folder ? action::make_folder : action::make_file, .target = place});
      }
      volumes_.push_back({.kind = action::bind_volume,
                          .number = plain_files | (volume.read_only ? MOUNT_ATTR_RDONLY : 0),
                          .source = source,
                          .target = place,
                          .text = volume.propagation == "host-to-task" ? "follow" : ""});
    }
    std::ranges::stable_sort(volumes_, {}, &step::target);
    return {};
  }

  std::vector<step> finish(const std::vector<fs::path>& hidden) && {
    steps_.push_back({.kind = action::begin_root, .source = task_folder_});
    for (const auto& [place, part] : parts_) mount_part(place, part);
    steps_.insert(steps_.end(), additions_.begin(), additions_.end());
    cover(hidden);
    for (const auto& [place, part] : parts_) {
      if (part.layered) steps_.push_back({.kind = action::seal, .target = place});
    }
    bind(task_folder_.parent_path() / "alloc", "/alloc", plain_files);
    mount_kernel_folders();
    steps_.insert(steps_.end(), volumes_.begin(), volumes_.end());
    steps_.push_back({.kind = action::enter_root});
    return std::move(steps_);
  }

 private:
  // Whether the task will find this path of the node's in the same place.
  bool shows(const fs::path& path) const {
    return std::ranges::any_of(parts_, [&](const auto& entry) {
      return entry.first == entry.second.source && is_within(path, entry.first);
    });
  }

  part_map::iterator part_above(fs::path place) {
    auto found = parts_.end();
    while (found == parts_.end() && place.has_relative_path()) {
      place = place.parent_path();
      found = parts_.find(place);
    }
    return found;
  }

  // True if the place is in a system folder that has to be written to for it.
  bool make_room(const fs::path& place, bool replaces) {
    const auto outer = part_above(place);
    if (outer == parts_.end()) return false;
    auto& [above, part] = *outer;
    const bool needed =
        replaces || type_of(moved(place, above, part.source)) == fs::file_type::not_found;
    part.layered = part.layered || needed;
    return needed;
  }

  void merge(const folder& covered, const fs::path& place, const fs::path& source) {
    for (const auto& name : covered.names().value_or(std::vector<std::string>())) {
      const auto target = place / name;
      if (parts_.contains(target)) continue;
      if (const auto inner = covered.enter(name);
          inner && type_of(source / name) == fs::file_type::directory) {
        merge(*inner, target, source / name);
        continue;
      }
      make_room(target, false);
      const auto file = task_folder_ / target.relative_path();
      std::error_code no_link;
      const auto leads_to = fs::read_symlink(file, no_link);
      additions_.push_back(
          no_link
              ? step{.kind = action::bind, .number = plain_files, .source = file, .target = target}
              : step{.kind = action::link, .source = name, .target = place, .text = leads_to});
    }
  }

  bool is_link(const system_part& part) const {
    return part.aliased && !part.layered && shows(part.source);
  }

  void mount_part(const fs::path& place, const system_part& part) {
    if (is_link(part)) {
      link(place, part.source.lexically_relative(place.parent_path()));
    } else if (!part.layered) {
      bind(part.source, place, plain_files | MOUNT_ATTR_RDONLY);
    } else {
      mount("tmpfs", place, MS_NOSUID | MS_NODEV, "size=16m,mode=755");
      for (const char* name : {"upper", "work"}) {
        steps_.push_back({.kind = action::make_folder, .target = place / name});
      }
      mount("overlay", place, MS_NOSUID | MS_NODEV, overlay_options(part.source));
    }
  }

  void cover(const std::vector<fs::path>& hidden) {
    std::set<fs::path> places;
    for (const auto& written : hidden) {
      std::error_code missing;
      const auto secret = fs::canonical(written, missing);
      for (const auto& [place, part] : parts_) {
        if (missing || is_link(part) || !is_within(secret, part.source)) continue;
        places.insert(moved(secret, part.source, place));
      }
    }
    // The innermost first, as nothing can be reached through a cover.
    for (const auto& place : places | std::views::reverse) {
      mount("tmpfs", place, inert | MS_RDONLY, "size=4k,mode=755");
    }
  }

  void mount_kernel_folders() {
    // Root could change the kernel's settings there, even with no capability.
    mount("proc", "/proc", inert | (runs_as_root(given_) ? MS_RDONLY : 0), "");
    mount("sysfs", "/sys", inert | MS_RDONLY, "");
    mount("tmpfs", "/dev", inert, "size=64k,mode=755");
    for (const char* name : {"null", "zero", "full", "random", "urandom", "tty"}) {
      const auto device = fs::path("/dev") / name;
      bind(device, device, MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY);
    }
    mount("devpts", "/dev/pts", MS_NOSUID | MS_NOEXEC, "ptmxmode=666,mode=620");
    mount(
        "tmpfs", "/dev/shm", MS_NOSUID | MS_NODEV,
        fmt::format("size={}m,mode=1777", std::max<std::int64_t>(given_.granted.memory_mb(), 64)));
    link("/dev/ptmx", "pts/ptmx");
    link("/dev/fd", "/proc/self/fd");
    link("/dev/stdin", "fd/0");
    link("/dev/stdout", "fd/1");
    link("/dev/stderr", "fd/2");
  }

  void bind(const fs::path& source, const fs::path& place, std::uint64_t attributes) {
    steps_.push_back(
        {.kind = action::bind, .number = attributes, .source = source, .target = place});
  }

  void mount(const char* type, const fs::path& place, std::uint64_t flags, std::string options) {
    steps_.push_back({.kind = action::mount,
                      .number = flags,
                      .source = type,
                      .target = place,
                      .text = std::move(options)});
  }

  void link(const fs::path& place, const fs::path& leads_to) {
    steps_.push_back({.kind = action::link,
                      .source = place.filename(),
                      .target = place.parent_path(),
                      .text = leads_to});
  }

  const launch& given_;
  const fs::path task_folder_;
  const folder own_;
  part_map parts_;
  std::vector<step> additions_;
  std::vector<step> volumes_;
  std::vector<step> steps_;
};

}  // namespace

result<std::vector<step>> plan_root(const std::string& task, const launch& given,
                                    const std::map<std::string, std::string>& system_folders,
                                    const std::vector<fs::path>& hidden) {
  const auto task_folder = given.allocation_folder / task;
  auto own = folder::open(task_folder);
  if (!own) return fail(own);
  planner plan(given, task_folder, std::move(*own));
  plan.choose_parts(system_folders);
  plan.add_resolver();
  plan.add_own_files();
  return plan.add_volumes().map([&] { return std::move(plan).finish(hidden); });
}

}  // namespace troupe::drivers
