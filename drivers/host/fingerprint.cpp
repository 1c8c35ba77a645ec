#include "drivers/host/fingerprint.hpp"

#include <sched.h>
#include <sys/utsname.h>
#include <map>

#include "drivers/base/kernel_text.hpp"
#include "drivers/base/signals.hpp"
#include "drivers/host/usage.hpp"
#include "state/base/utf8.hpp"

namespace troupe::drivers {
namespace {

using attributes = std::map<std::string, std::string>;

constexpr std::int64_t megabyte = std::int64_t{1} << 20U;

// As Go names it, which is what job files compare with.
std::string architecture(const std::string& machine) {
  static const attributes renamed{
      {"x86_64", "amd64"}, {"aarch64", "arm64"}, {"i686", "386"}, {"armv7l", "arm"}};
  const auto found = renamed.find(machine);
  return found != renamed.end() ? found->second : machine;
}

attributes describe_host(const utsname& kernel) {
  const auto release = read_text("/etc/os-release");
  const std::string name(labelled(release, "ID="));
  std::string version(labelled(release, "VERSION_ID="));
  // Debian keeps its point release elsewhere.
  if (name == "debian") version = labelled(read_text("/etc/debian_version"), "");
  return {{"kernel.name", "linux"},        {"kernel.version", kernel.release},
          {"kernel.arch", kernel.machine}, {"os.name", name},
          {"os.version", version},         {"unique.hostname", kernel.nodename}};
}

attributes describe_cpu(pb::NodeCpu& cpu, const host_settings& settings) {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cpu.add_reservable_cpu_cores(core);
  }
  const int cores = cpu.reservable_cpu_cores_size();
  const auto info = read_text("/proc/cpuinfo");
  auto mhz =
      leading_number(read_text("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq")) / 1000;
  if (mhz == 0) mhz = leading_number(labelled(info, "cpu MHz"));
  // Many virtual ARM machines state no speed at all.
  if (mhz == 0) mhz = 1000;
  cpu.set_total_cpu_cores(cores);
  cpu.set_cpu_shares(settings.cpu_total_compute > 0 ? settings.cpu_total_compute
                                                    : static_cast<std::int64_t>(mhz) * cores);
  return {{"cpu.numcores", std::to_string(cores)},
          {"cpu.reservablecores", std::to_string(cores)},
          {"cpu.frequency", std::to_string(mhz)},
          {"cpu.modelname", std::string(labelled(info, "model name"))},
          {"cpu.totalcompute", std::to_string(cpu.cpu_shares())}};
}

std::int64_t bytes_of(std::int64_t configured_mb, std::uint64_t detected) {
  return configured_mb > 0 ? configured_mb * megabyte : static_cast<std::int64_t>(detected);
}

attributes describe_memory(pb::NodeMemory& memory, const host_settings& settings) {
  const auto total = bytes_of(settings.memory_total_mb, memory_usage().total());
  memory.set_memory_mb(total / megabyte);
  return {{"memory.totalbytes", std::to_string(total)}};
}

attributes describe_storage(pb::NodeDisk& disk, const host_settings& settings,
                            const pb::HostDisk& found) {
  const auto free = bytes_of(settings.disk_free_mb, found.available());
  disk.set_disk_mb(free / megabyte);
  return {
      {"unique.storage.volume", found.device()},
      {"unique.storage.bytestotal", std::to_string(bytes_of(settings.disk_total_mb, found.size()))},
      {"unique.storage.bytesfree", std::to_string(free)}};
}

}  // namespace

result<> fingerprint(pb::Node& node, const host_settings& settings,
                     const std::filesystem::path& alloc_dir,
                     const std::function<bool(const std::string&)>& wanted) {
  const auto address = fingerprint_networks(node, settings);
  if (!address) return fail(address);
  const auto disk = disk_holding(alloc_dir);
  if (!disk) return fail(disk);
  utsname kernel{};
  uname(&kernel);
  if (node.name().empty()) node.set_name(kernel.nodename);

  auto& resources = *node.mutable_node_resources();
  resources.set_min_dynamic_port(settings.min_dynamic_port);
  resources.set_max_dynamic_port(settings.max_dynamic_port);
  *node.mutable_reserved_resources() = settings.reserved;

  const std::map<std::string, attributes> found{
      {"arch", {{"cpu.arch", architecture(kernel.machine)}}},
      {"cpu", describe_cpu(*resources.mutable_cpu(), settings)},
      {"host", describe_host(kernel)},
      {"memory", describe_memory(*resources.mutable_memory(), settings)},
      {"network", {{"unique.network.ip-address", *address}}},
      // Job files and tools compare this version with Nomad's releases.
      {"nomad", {{"nomad.version", "1.6.3"}, {"nomad.advertise.address", node.http_addr()}}},
      {"signal", {{"os.signals", signal_names()}}},
      {"storage", describe_storage(*resources.mutable_disk(), settings, *disk)}};
  for (const auto& [fingerprinter, values] : found) {
    if (!wanted(fingerprinter)) continue;
    for (const auto& [name, value] : values) {
      if (!value.empty()) (*node.mutable_attributes())[name] = mend_utf8(value);
    }
  }
  return {};
}

std::string boot_id() { return read_text("/proc/sys/kernel/random/boot_id"); }

}  // namespace troupe::drivers
