#include "drivers/process/usage_meter.hpp"

namespace troupe::drivers {

using namespace std::chrono_literals;

pb::ResourceUsage usage_between(const usage_sample& before, const usage_sample& after, double mhz) {
  pb::ResourceUsage usage;
  auto& memory = *usage.mutable_memory_stats();
  memory.set_rss(after.usage.resident_bytes);
  memory.set_swap(after.usage.swapped_bytes);
  for (const char* name : {"RSS", "Swap"}) memory.add_measured(name);
  if (const auto cached = after.usage.cached_bytes) {
    memory.set_cache(*cached);
    memory.set_usage(after.usage.charged_bytes);
    for (const char* name : {"Cache", "Usage"}) memory.add_measured(name);
  }

  const auto seconds = std::chrono::duration<double>(after.taken - before.taken).count();
  const auto percent = [&](double spent) { return std::max(0.0, 100 * spent / seconds); };
  auto& cpu = *usage.mutable_cpu_stats();
  cpu.set_user_mode(percent(after.usage.user_seconds - before.usage.user_seconds));
  cpu.set_system_mode(percent(after.usage.system_seconds - before.usage.system_seconds));
  cpu.set_percent(cpu.user_mode() + cpu.system_mode());
  cpu.set_total_ticks(cpu.percent() / 100 * mhz);
  for (const char* name : {"System Mode", "User Mode", "Percent"}) cpu.add_measured(name);
  return usage;
}

std::optional<pb::ResourceUsage> usage_meter::take(const tree_usage& totals, double mhz) {
  const usage_sample now{.usage = totals, .taken = std::chrono::steady_clock::now()};
  if (!before_ || now.taken - before_->taken >= 1min) before_ = now;
  if (now.taken < ready_at()) return std::nullopt;
  auto usage = usage_between(*before_, now, mhz);
  if (now.taken - before_->taken > 500ms) before_ = now;
  return usage;
}

deadline usage_meter::ready_at() const { return before_->taken + 50ms; }

}  // namespace troupe::drivers
