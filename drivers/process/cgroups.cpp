#include "drivers/process/cgroups.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <algorithm>
#include <map>
#include <set>

#include "drivers/base/kernel_text.hpp"
#include "drivers/base/system_error.hpp"
#include "spec/text/ranges.hpp"
#include "spec/text/words.hpp"

namespace troupe::drivers {
namespace {

namespace fs = std::filesystem;

const fs::path top = "/sys/fs/cgroup";

// Stops at the first failure, and keeps it.
class editor {
 public:
  editor& make(const fs::path& folder) {
    if (outcome && mkdir(folder.c_str(), 0755) != 0 && errno != EEXIST) {
      outcome = cannot("make cgroup", folder.native());
    }
    return *this;
  }

  editor& set(const fs::path& file, const auto& value) {
    if (!outcome) return *this;
    const auto text = fmt::to_string(value);
    const descriptor opened(open(file.c_str(), O_WRONLY | O_CLOEXEC));
    if (!opened || write(opened.get(), text.data(), text.size()) < 0) {
      outcome = cannot(fmt::format("write {:?} to", text), file.native());
    }
    return *this;
  }

  // Under v1 a cpuset starts with nothing to run on.
  editor& make_cpuset(const fs::path& folder) {
    make(folder);
    for (const char* file : {"cpuset.mems", "cpuset.cpus"}) {
      if (split(read_text(folder / file)).empty()) {
        set(folder / file, read_text(folder.parent_path() / file));
      }
    }
    return *this;
  }

  result<> outcome;
};

std::vector<int> cores_in(const fs::path& file) {
  return spec::parse_ranges(spec::trim(read_text(file))).value_or(std::vector<int>());
}

bool is_reserved(const fs::path& name) { return name.parent_path().filename() == "reserved"; }

std::uint64_t figure(std::string_view text, std::string_view label) {
  return leading_number(labelled(text, label));
}

void kill_members(const fs::path& folder) {
  const auto listed = read_text(folder / "cgroup.procs");
  std::map<std::string_view, descriptor> held;
  for (const auto pid : split(listed)) {
    held.emplace(pid, open_process(static_cast<pid_t>(leading_number(pid))));
  }
  // Asked again once the handles are held, in case a pid has changed hands.
  const auto still = read_text(folder / "cgroup.procs");
  for (const auto pid : split(still)) {
    const auto found = held.find(pid);
    if (found != held.end() && found->second) send_signal(found->second, SIGKILL);
  }
}

}  // namespace

result<std::shared_ptr<cgroups>> cgroups::find(const std::string& parent) {
  auto found = std::make_shared<cgroups>();
  found->parent_ = fmt::to_string(fmt::join(split(parent, "/"), "/"));
  if (found->parent_.empty()) found->parent_ = "troupe.slice";
  const auto controllers = read_text(top / "cgroup.controllers");
  found->unified_ = !controllers.empty();
  const auto mount_of = [&](std::string_view controller) {
    std::error_code missing;
    if (!found->unified_) return fs::canonical(top / controller, missing);
    return std::ranges::count(split(controllers), controller) > 0 ? top : path();
  };
  found->memory_ = mount_of("memory");
  found->cpu_ = mount_of("cpu");
  found->cpu_account_ = mount_of(found->unified_ ? "cpu" : "cpuacct");
  found->cpu_set_ = mount_of("cpuset");
  for (const auto& [name, mount] : {std::pair("memory", found->memory_),
                                    {"cpu", found->cpu_},
                                    {"cpuacct", found->cpu_account_}}) {
    if (access((mount / "cgroup.procs").c_str(), W_OK) != 0 || mount.empty()) {
      return fail(fault::unavailable, "it needs a writable {} cgroup controller in {}", name,
                  top.native());
    }
  }
  return found;
}

std::string cgroups::name_for(const std::string& task, const pb::GrantedTask& granted) const {
  return parent_ / (granted.cores().empty() ? "shared" : "reserved") / task;
}

std::vector<fs::path> cgroups::mounts_for(const path& name) const {
  std::set<path> mounts{memory_, cpu_, cpu_account_};
  if (is_reserved(name) && !cpu_set_.empty()) mounts.insert(cpu_set_);
  return {mounts.begin(), mounts.end()};
}

result<> cgroups::prepare_parent() {
  editor edit;
  for (const auto& mount : mounts_for(parent_ / "reserved/any")) {
    for (const char* kind : {"shared", "reserved"}) {
      auto folder = mount;
      const auto hand_down = [&] {
        if (!unified_) return;
        edit.set(folder / "cgroup.subtree_control",
                 cpu_set_.empty() ? "+cpu +memory" : "+cpu +memory +cpuset");
      };
      hand_down();
      for (const auto& part : parent_ / kind) {
        folder /= part;
        std::ignore = !unified_ && mount == cpu_set_ ? edit.make_cpuset(folder) : edit.make(folder);
        hand_down();
      }
    }
  }
  return edit.outcome;
}

result<> cgroups::make(const std::string& name, const pb::GrantedTask& granted) {
  std::unique_lock lock(mutex_);
  // Looked for each time, because systemd clears away empty cgroups that are not its own.
  if (!prepared_ || access((memory_ / name).parent_path().c_str(), F_OK) != 0) {
    if (auto made = prepare_parent(); !made) return made;
    prepared_ = true;
  }
  lock.unlock();
  if (auto made = make_own(name, granted); !made || !is_reserved(name)) return made;
  return reserve_cores(name, granted);
}

result<> cgroups::make_own(const path& name, const pb::GrantedTask& granted) {
  editor edit;
  for (const auto& mount : mounts_for(name)) edit.make(mount / name);
  const auto memory = memory_ / name;
  const auto assured = granted.memory_mb() << 20U;
  const auto most = std::max(granted.memory_max_mb() << 20U, assured);
  edit.set(memory / (unified_ ? "memory.max" : "memory.limit_in_bytes"), most);
  if (most > assured) {
    edit.set(memory / (unified_ ? "memory.low" : "memory.soft_limit_in_bytes"), assured);
  }
  // A kernel without swap lacks the file.
  const auto swap = memory / (unified_ ? "memory.swap.max" : "memory.swappiness");
  if (access(swap.c_str(), F_OK) == 0) edit.set(swap, 0);
  // Only the ratios between tasks count, so each scale is used as far as it reaches.
  if (unified_) {
    edit.set(cpu_ / name / "cpu.weight", std::clamp<std::int64_t>(granted.cpu() / 10, 1, 10'000));
  } else {
    edit.set(cpu_ / name / "cpu.shares", std::clamp<std::int64_t>(granted.cpu(), 2, 262'144));
  }
  return edit.outcome;
}

result<> cgroups::reserve_cores(const path& name, const pb::GrantedTask& granted) {
  if (cpu_set_.empty()) return fail(fault::invalid, "cores needs the cpuset cgroup controller");
  editor edit;
  edit.set(cpu_set_ / name / "cpuset.cpus", fmt::to_string(fmt::join(granted.cores(), ",")));
  if (!unified_) edit.make_cpuset(cpu_set_ / name);
  return edit.outcome ? share_other_cores(parent_) : edit.outcome;
}

result<> cgroups::share_other_cores(const path& parent) {
  const std::scoped_lock lock(mutex_);
  const auto folder = cpu_set_ / parent;
  const auto all = cores_in(folder / (unified_ ? "cpuset.cpus.effective" : "cpuset.cpus"));
  auto left = all;
  std::error_code ignored;
  for (fs::directory_iterator each(folder / "reserved", ignored); each != end(each);
       each.increment(ignored)) {
    for (const int core : cores_in(each->path() / "cpuset.cpus")) std::erase(left, core);
  }
  const auto cores = fmt::to_string(fmt::join(left.empty() ? all : left, ","));
  return editor().set(folder / "shared/cpuset.cpus", cores).outcome;
}

void cgroups::add_steps(std::vector<step>& steps, const std::string& name) const {
  using enum shim::action;
  const auto counter = unified_ ? "memory.events" : "memory.oom_control";
  steps.push_back({.kind = count_kills, .source = memory_ / name / counter});
  if (unified_) return steps.push_back({.kind = start_in, .source = top / name});
  for (const auto& mount : mounts_for(name)) {
    steps.push_back({.kind = join_cgroup, .source = mount / name / "tasks"});
  }
  if (is_reserved(name) || cpu_set_.empty()) return;
  steps.push_back({.kind = join_cgroup, .source = (cpu_set_ / name).parent_path() / "tasks"});
}

tree_usage cgroups::measure(const std::string& name) const {
  const auto memory = read_text(memory_ / name / "memory.stat");
  const auto cpu = read_text(cpu_account_ / name / (unified_ ? "cpu.stat" : "cpuacct.stat"));
  const auto number_in = [&](const char* file) {
    return leading_number(read_text(memory_ / name / file));
  };
  const auto seconds = [&](const std::string& mode) {
    return static_cast<double>(figure(cpu, mode + (unified_ ? "_usec " : " "))) /
           static_cast<double>(unified_ ? 1'000'000 : sysconf(_SC_CLK_TCK));
  };
  return {.resident_bytes = figure(memory, unified_ ? "anon " : "rss "),
          .swapped_bytes = unified_ ? number_in("memory.swap.current") : figure(memory, "swap "),
          .cached_bytes = figure(memory, unified_ ? "file " : "cache "),
          .charged_bytes = number_in(unified_ ? "memory.current" : "memory.usage_in_bytes"),
          .user_seconds = seconds("user"),
          .system_seconds = seconds("system")};
}

bool cgroups::remove(const std::string& name) {
  for (const auto& mount : mounts_for(name)) {
    if (rmdir((mount / name).c_str()) == 0 || errno != EBUSY) continue;
    kill_members(mount / name);
    return false;
  }
  if (is_reserved(name) && !cpu_set_.empty()) {
    std::ignore = share_other_cores(path(name).parent_path().parent_path());
  }
  return true;
}

}  // namespace troupe::drivers
