#include "drivers/host/usage.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <set>

#include "drivers/base/kernel_text.hpp"
#include "drivers/base/system_error.hpp"
#include "state/base/time.hpp"

namespace troupe::drivers {
namespace {

struct mount {
  std::string number;  // Such as "254:0".
  std::string point;
  std::string device;
};

std::vector<mount> mounts() {
  std::vector<mount> found;
  const auto table = read_text("/proc/self/mountinfo");
  for (const auto line : split(table, "\n")) {
    const auto fields = split(line);
    if (fields.size() < 10) continue;
    found.push_back({.number = std::string(fields[2]),
                     .point = std::string(fields[4]),
                     .device = std::string(fields[fields.size() - 2])});
  }
  return found;
}

double percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

result<pb::HostDisk> measure_disk(const std::string& path) {
  struct statvfs found{};
  if (statvfs(path.c_str(), &found) != 0) return cannot("measure", path);
  pb::HostDisk disk;
  disk.set_mountpoint(path);
  disk.set_size(found.f_blocks * found.f_frsize);
  disk.set_used((found.f_blocks - found.f_bfree) * found.f_frsize);
  disk.set_available(found.f_bavail * found.f_frsize);
  disk.set_used_percent(percent(static_cast<double>(disk.used()),
                                static_cast<double>(disk.used() + disk.available())));
  disk.set_inodes_used_percent(percent(static_cast<double>(found.f_files - found.f_ffree),
                                       static_cast<double>(found.f_files)));
  return disk;
}

}  // namespace

pb::HostMemory memory_usage() {
  const auto info = read_text("/proc/meminfo");
  const auto bytes = [&](const char* label) {
    return leading_number(labelled(info, label)) * 1024;
  };
  pb::HostMemory memory;
  memory.set_total(bytes("MemTotal:"));
  memory.set_available(bytes("MemAvailable:"));
  memory.set_free(bytes("MemFree:"));
  memory.set_used(memory.total() - memory.available());
  return memory;
}

result<pb::HostDisk> disk_holding(const std::filesystem::path& path) {
  auto disk = measure_disk(path);
  struct stat status{};
  if (!disk || stat(path.c_str(), &status) != 0) return disk;
  const auto number = fmt::format("{}:{}", major(status.st_dev), minor(status.st_dev));
  for (const auto& mounted : mounts()) {
    if (mounted.number == number) disk->set_device(mounted.device);
  }
  return disk;
}

host_meter::host_meter(std::filesystem::path alloc_dir, double core_mhz)
    : alloc_dir_(std::move(alloc_dir)),
      core_mhz_(core_mhz),
      older_(take_sample()),
      newer_(older_) {}

host_meter::sample host_meter::take_sample() {
  sample now{.taken = std::chrono::steady_clock::now()};
  const auto table = read_text("/proc/stat");
  for (const auto line : split(table, "\n")) {
    if (!line.starts_with("cpu") || line.starts_with("cpu ")) continue;
    // The columns: name, user, nice, system, idle, iowait, irq, softirq and steal.
    const auto fields = split(line);
    const auto ticks = [&](std::size_t first, std::size_t last) {
      double sum = 0;
      for (auto column = first; column <= last && column < fields.size(); ++column) {
        sum += static_cast<double>(leading_number(fields[column]));
      }
      return sum;
    };
    now.cores.push_back({.name = std::string(fields[0]),
                         .user = ticks(1, 2),
                         .system = ticks(3, 3),
                         .idle = ticks(4, 5),
                         .total = ticks(1, 8)});
  }
  return now;
}

void host_meter::add_cpu(pb::HostUsage& usage) {
  const std::scoped_lock lock(mutex_);
  const auto now = take_sample();
  if (now.taken - newer_.taken >= std::chrono::seconds(1)) older_ = std::exchange(newer_, now);
  for (std::size_t core = 0; core < std::min(now.cores.size(), older_.cores.size()); ++core) {
    const auto& before = older_.cores[core];
    const auto& after = now.cores[core];
    const auto total = after.total - before.total;
    auto& cpu = *usage.add_cpu();
    cpu.set_cpu(after.name);
    cpu.set_user(percent(after.user - before.user, total));
    cpu.set_system(percent(after.system - before.system, total));
    cpu.set_total(percent(total - (after.idle - before.idle), total));
    cpu.set_idle(100 - cpu.total());
    cpu.set_total_percent(cpu.total());
    cpu.set_total_ticks(cpu.total() / 100 * core_mhz_);
    usage.set_cpu_ticks_consumed(usage.cpu_ticks_consumed() + cpu.total_ticks());
  }
}

result<pb::HostUsage> host_meter::measure() {
  const auto own_disk = disk_holding(alloc_dir_);
  if (!own_disk) return fail(own_disk);
  pb::HostUsage usage;
  *usage.mutable_alloc_dir_stats() = *own_disk;
  *usage.mutable_memory() = memory_usage();
  add_cpu(usage);
  std::set<std::string> seen;
  for (const auto& mounted : mounts()) {
    if (!mounted.device.starts_with("/dev/") || !seen.insert(mounted.number).second) continue;
    if (auto disk = measure_disk(mounted.point)) {
      disk->set_device(mounted.device);
      *usage.add_disk_stats() = std::move(*disk);
    }
  }
  usage.set_uptime(leading_number(read_text("/proc/uptime")));
  usage.set_timestamp(to_nanos(std::chrono::system_clock::now()));
  return usage;
}

}  // namespace troupe::drivers
