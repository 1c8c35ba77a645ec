#include "drivers/docker/usage.hpp"

#include "drivers/base/kernel_text.hpp"
#include "drivers/process/cgroups.hpp"
#include "drivers/process/usage_meter.hpp"

namespace troupe::drivers::docker {
namespace {

// Its cgroup, from a line such as "4:memory:/docker/ID", or under v2 "0::/docker-ID.scope/inner".
std::string cgroup_of(const std::string& container_id, int pid) {
  const auto listed = read_text(fmt::format("/proc/{}/cgroup", pid));
  auto line = listed.find(":memory:/");
  if (line == std::string::npos) line = listed.find("::/");
  const auto start = listed.find('/', line) + 1;
  const auto id = listed.find(container_id, start);
  if (line == std::string::npos || id >= listed.find('\n', start)) return "";
  return listed.substr(start, listed.find_first_of("/\n", id) - start);
}

usage_sample sample_of(const api::Stats::Memory& memory, const api::Stats::Cpu& cpu,
                       std::int64_t taken) {
  const auto& parts = memory.stats();
  return {.usage = {.resident_bytes = parts.rss() + parts.anon(),
                    .swapped_bytes = parts.swap(),
                    .cached_bytes = parts.cache() + parts.file(),
                    .charged_bytes = memory.usage(),
                    .user_seconds = static_cast<double>(cpu.usage().user()) / 1e9,
                    .system_seconds = static_cast<double>(cpu.usage().kernel()) / 1e9},
          .taken = deadline(duration(taken))};
}

}  // namespace

bool is_inside(const std::string& container_id, int pid) {
  return !cgroup_of(container_id, pid).empty();
}

std::optional<tree_usage> totals_of(const std::string& container_id, int pid) {
  static const auto controllers = cgroups::find("");
  const auto name = cgroup_of(container_id, pid);
  if (!controllers || name.empty()) return std::nullopt;
  const auto totals = (*controllers)->measure(name);
  if (totals.charged_bytes == 0) return std::nullopt;
  return totals;
}

void ask_for_usage(const site& home, const std::string& container_id,
                   const callback<pb::ResourceUsage>& done) {
  const auto answer = [done, mhz = home.node.core_mhz](result<http::response> reply) {
    api::Stats stats;
    done(decode(std::move(reply), stats).map([&] {
      return usage_between(sample_of(stats.memory(), stats.precpu(), stats.preread()),
                           sample_of(stats.memory(), stats.cpu(), stats.read()), mhz);
    }));
  };
  home.daemon->peer()->send(get(fmt::format("/containers/{}/stats?stream=false", container_id)), {},
                            answer);
}

}  // namespace troupe::drivers::docker
