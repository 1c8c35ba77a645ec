#include "actors/client/usage.hpp"

#include "actors/client/gather.hpp"
#include "actors/client/premises.hpp"

namespace troupe::client {
namespace {

using usage_by_task = std::map<std::string, std::optional<pb::ResourceUsage>>;

void add_usage(pb::ResourceUsage& total, const pb::ResourceUsage& part) {
  auto& memory = *total.mutable_memory_stats();
  memory.set_rss(memory.rss() + part.memory_stats().rss());
  memory.set_swap(memory.swap() + part.memory_stats().swap());
  memory.set_cache(memory.cache() + part.memory_stats().cache());
  memory.set_usage(memory.usage() + part.memory_stats().usage());
  *memory.mutable_measured() = part.memory_stats().measured();
  auto& cpu = *total.mutable_cpu_stats();
  cpu.set_user_mode(cpu.user_mode() + part.cpu_stats().user_mode());
  cpu.set_system_mode(cpu.system_mode() + part.cpu_stats().system_mode());
  cpu.set_percent(cpu.percent() + part.cpu_stats().percent());
  cpu.set_total_ticks(cpu.total_ticks() + part.cpu_stats().total_ticks());
  *cpu.mutable_measured() = part.cpu_stats().measured();
}

pb::AllocationUsage sum_up(const usage_by_task& parts, instant now) {
  pb::AllocationUsage total;
  total.set_timestamp(to_nanos(now));
  add_usage(*total.mutable_resource_usage(), {});
  for (const auto& [name, part] : parts) {
    if (!part) continue;
    add_usage(*total.mutable_resource_usage(), *part);
    auto& task = (*total.mutable_tasks())[name];
    *task.mutable_resource_usage() = *part;
    task.set_timestamp(total.timestamp());
  }
  return total;
}

}  // namespace

void measure_usage(const premises& home, const entry& own,
                   const std::vector<const pb::Task*>& tasks,
                   const runtime::reply<pb::AllocationUsage>& done) {
  // Each answer has a place of its own, and the last one to come adds them up.
  const auto parts = std::make_shared<usage_by_task>();
  const auto measured = gather(tasks.size(), [parts, done, &system = home.system](auto) {
    done(sum_up(*parts, system.now()));
  });
  for (const auto* one : tasks) {
    auto* driver = home.driver_for(*one);
    if (driver == nullptr) {
      measured({});
      continue;
    }
    const auto run = current_run(own, one->name());
    driver->stats(run, drivers::deadline_in(task_runner::driver_deadline),
                  [&part = (*parts)[one->name()], measured](auto usage) {
                    if (usage) part = std::move(*usage);
                    measured({});
                  });
  }
}

}  // namespace troupe::client
