#include <algorithm>

#include "net/gateway/metrics/sources.hpp"
#include "net/rpc/uplink.hpp"

namespace troupe::gateway {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

labels with(labels tags, std::string_view name, std::string_view value) {
  tags.emplace_back(name, value);
  return tags;
}

void measure_capacity(const pb::Node& node, const std::vector<client::resident>& residents,
                      const labels& tags, readings& into) {
  std::int64_t cpu = 0;
  std::int64_t memory = 0;
  std::int64_t max_memory = 0;
  std::int64_t disk = 0;
  for (const auto& each : residents) {
    if (state::finished(each.report->client_status())) continue;
    const auto& granted = each.placement->resources();
    cpu += granted.cpu();
    memory += granted.memory_mb();
    disk += granted.disk_mb();
    for (const auto& task : granted.tasks()) {
      max_memory += std::max(task.memory_mb(), task.memory_max_mb());
    }
  }
  const auto& has = node.node_resources();
  const auto& kept = node.reserved_resources();
  into.add({"nomad.client.allocated.cpu", "MHz granted to allocations."}, cpu, tags);
  into.add({"nomad.client.allocated.memory", "MiB granted to allocations."}, memory, tags);
  into.add({"nomad.client.allocated.max_memory", "MiB that tasks may grow to."}, max_memory, tags);
  into.add({"nomad.client.allocated.disk", "MiB of disk granted to allocations."}, disk, tags);
  into.add({"nomad.client.unallocated.cpu", "MHz left to grant."},
           has.cpu().cpu_shares() - kept.cpu().cpu_shares() - cpu, tags);
  into.add({"nomad.client.unallocated.memory", "MiB left to grant."},
           has.memory().memory_mb() - kept.memory().memory_mb() - memory, tags);
  into.add({"nomad.client.unallocated.disk", "MiB of disk left to grant."},
           has.disk().disk_mb() - kept.disk().disk_mb() - disk, tags);
}

void count_allocations(const std::vector<client::resident>& residents, const labels& tags,
                       readings& into) {
  const auto add = [&](std::string_view name, bool (*test)(const client::resident&)) {
    into.add({name, "The node's allocations in this state."},
             std::ranges::count_if(residents, test), tags);
  };
  add("nomad.client.allocations.blocked", [](const auto& one) { return one.blocked; });
  add("nomad.client.allocations.migrating", [](const auto& one) { return one.migrating; });
  add("nomad.client.allocations.pending", [](const auto& one) {
    return one.report->client_status() == pb::CLIENT_PENDING && !one.blocked && !one.migrating;
  });
  add("nomad.client.allocations.running",
      [](const auto& one) { return one.report->client_status() == pb::CLIENT_RUNNING; });
  add("nomad.client.allocations.terminal",
      [](const auto& one) { return state::finished(one.report->client_status()); });
}

void measure_host(const pb::HostUsage& host, const labels& tags, readings& into) {
  const auto& memory = host.memory();
  into.add({"nomad.client.uptime", "Seconds since the machine started."}, host.uptime(), tags);
  into.add({"nomad.client.host.memory.total", "Bytes of memory."}, memory.total(), tags);
  into.add({"nomad.client.host.memory.available", "Bytes to be had."}, memory.available(), tags);
  into.add({"nomad.client.host.memory.used", "Bytes in use."}, memory.used(), tags);
  into.add({"nomad.client.host.memory.free", "Bytes that hold nothing."}, memory.free(), tags);
  for (const auto& core : host.cpu()) {
    const auto own = with(tags, "cpu", core.cpu());
    into.add({"nomad.client.host.cpu.user", "Percent in user mode."}, core.user(), own);
    into.add({"nomad.client.host.cpu.system", "Percent in the kernel."}, core.system(), own);
    into.add({"nomad.client.host.cpu.idle", "Percent idle."}, core.idle(), own);
    into.add({"nomad.client.host.cpu.total", "Percent busy."}, core.total(), own);
    into.add({"nomad.client.host.cpu.total_percent", "Percent busy."}, core.total(), own);
    into.add({"nomad.client.host.cpu.total_ticks", "MHz in use."}, core.total_ticks(), own);
  }
  for (const auto& disk : host.disk_stats()) {
    const auto own = with(tags, "disk", disk.device());
    into.add({"nomad.client.host.disk.size", "Bytes of disk."}, disk.size(), own);
    into.add({"nomad.client.host.disk.used", "Bytes in use."}, disk.used(), own);
    into.add({"nomad.client.host.disk.available", "Bytes to be had."}, disk.available(), own);
    into.add({"nomad.client.host.disk.used_percent", "Percent in use."}, disk.used_percent(), own);
    into.add({"nomad.client.host.disk.inodes_percent", "Percent of inodes in use."},
             disk.inodes_used_percent(), own);
  }
}

void measure_usage(const pb::ResourceUsage& used, const labels& tags, readings& into) {
  const auto& memory = used.memory_stats();
  const auto add_bytes = [&](std::string_view name, const char* measure, std::uint64_t value) {
    if (std::ranges::count(memory.measured(), measure) == 0) return;
    into.add({name, "Bytes of a task's memory, by this measure."}, value, tags);
  };
  add_bytes("nomad.client.allocs.memory.rss", "RSS", memory.rss());
  add_bytes("nomad.client.allocs.memory.cache", "Cache", memory.cache());
  add_bytes("nomad.client.allocs.memory.swap", "Swap", memory.swap());
  add_bytes("nomad.client.allocs.memory.usage", "Usage", memory.usage());
  add_bytes("nomad.client.allocs.memory.max_usage", "Max Usage", memory.max_usage());
  add_bytes("nomad.client.allocs.memory.kernel_usage", "Kernel Usage", memory.kernel_usage());
  add_bytes("nomad.client.allocs.memory.kernel_max_usage", "Kernel Max Usage",
            memory.kernel_max_usage());
  const auto& cpu = used.cpu_stats();
  into.add({"nomad.client.allocs.cpu.total_percent", "Percent of a core."}, cpu.percent(), tags);
  into.add({"nomad.client.allocs.cpu.user", "Percent in user mode."}, cpu.user_mode(), tags);
  into.add({"nomad.client.allocs.cpu.system", "Percent in the kernel."}, cpu.system_mode(), tags);
  into.add({"nomad.client.allocs.cpu.total_ticks", "MHz in use."}, cpu.total_ticks(), tags);
  into.add({"nomad.client.allocs.cpu.throttled_periods", "Periods held back."},
           cpu.throttled_periods(), tags);
  into.add({"nomad.client.allocs.cpu.throttled_time", "Nanoseconds held back."},
           cpu.throttled_time(), tags);
}

void measure_history(const pb::TaskState& task, const labels& tags, readings& into) {
  const bool dead = task.state() == pb::TASK_DEAD;
  const auto killed_for_memory = [](const pb::TaskEvent& event) {
    const auto found = event.details().find("oom_killed");
    return found != event.details().end() && found->second == "true";
  };
  into.add({"nomad.client.allocs.restart", "A task's restarts.", true}, task.restarts(), tags);
  into.add({"nomad.client.allocs.running", "1 while a task runs."},
           task.state() == pb::TASK_RUNNING, tags);
  into.add({"nomad.client.allocs.complete", "1 once a task has ended well.", true},
           dead && !task.failed(), tags);
  into.add({"nomad.client.allocs.failed", "1 once a task has failed.", true}, dead && task.failed(),
           tags);
  into.add({"nomad.client.allocs.oom_killed", "Kills for memory among a task's recent events."},
           std::ranges::count_if(task.events(), killed_for_memory), tags);
}

}  // namespace

void measure_node(const context& agent, const std::vector<client::resident>& residents,
                  readings& into) {
  auto& node = *agent.client;
  const auto self = node.node();
  const labels tags{
      {"node_id", self->id()},
      {"datacenter", self->datacenter()},
      {"node_class", self->node_class().empty() ? std::string_view("none")
                                                : std::string_view(self->node_class())},
      {"node_pool", self->node_pool()},
      {"node_status", node.healthy() ? "ready" : "initializing"},
      {"node_scheduling_eligibility",
       agent.uplink->welcome().ineligible() ? "ineligible" : "eligible"}};
  measure_capacity(*self, residents, tags, into);
  count_allocations(residents, tags, into);
  if (const auto host = node.host_usage()) measure_host(*host, tags, into);
}

void measure_allocation(const client::resident& one, const pb::AllocationUsage& usage,
                        readings& into) {
  const auto& placed = *one.placement;
  for (const auto& task : placed.resources().tasks()) {
    const auto history = one.report->task_states().find(task.name());
    if (history == one.report->task_states().end()) continue;
    const labels tags{{"job", placed.job_id()},
                      {"namespace", placed.namespace_()},
                      {"task_group", placed.task_group()},
                      {"alloc_id", placed.id()},
                      {"task", task.name()}};
    measure_history(history->second, tags, into);
    if (history->second.state() != pb::TASK_RUNNING) continue;
    into.add({"nomad.client.allocs.cpu.allocated", "MHz granted to a task."}, task.cpu(), tags);
    into.add({"nomad.client.allocs.memory.allocated", "Bytes granted to a task."},
             task.memory_mb() * mebibyte, tags);
    if (const auto used = usage.tasks().find(task.name()); used != usage.tasks().end()) {
      measure_usage(used->second.resource_usage(), tags, into);
    }
  }
}

}  // namespace troupe::gateway
