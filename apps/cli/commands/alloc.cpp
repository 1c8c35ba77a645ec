// The commands that show and control an allocation.
#include <algorithm>
#include <set>

#include "apps/cli/commands/commands.hpp"
#include "apps/cli/commands/service.hpp"
#include "apps/cli/explanation.hpp"
#include "apps/cli/lookup.hpp"
#include "apps/cli/monitor.hpp"
#include "apps/cli/views.hpp"
#include "drivers/views.pb.h"
#include "spec/config/endpoint.hpp"
#include "spec/text/duration.hpp"
#include "state/records.hpp"

namespace troupe::cli {
namespace {

using json::text_of;

void add_if_set(rows& lines, std::string_view name, const std::string& value) {
  if (!value.empty()) lines.push_back({name, value});
}

void add_rollout(const context& call, const pb::Allocation& allocation, rows& lines) {
  if (allocation.deployment_id().empty()) return;
  const auto& health = allocation.deployment_status();
  const auto* verdict = health.healthy() ? "healthy" : "unhealthy";
  lines.push_back({"Deployment ID", call.id(allocation.deployment_id())});
  lines.push_back({"Deployment Health", health.has_healthy() ? verdict : "unset"});
  if (health.canary()) lines.push_back({"Canary", true});
}

void add_succession(context& call, const pb::Allocation& allocation, rows& lines) {
  const auto* group = state::find_group(allocation.job(), allocation.task_group());
  const int attempts = allocation.reschedule_tracker().events_size();
  if (attempts > 0 && group != nullptr && !group->reschedule().unlimited()) {
    lines.push_back(
        {"Reschedule Attempts", fmt::format("{}/{}", attempts, group->reschedule().attempts())});
  }
  add_if_set(lines, "Replacement Alloc ID", call.id(allocation.next_allocation()));
  add_if_set(lines, "Preempted By", call.id(allocation.preempted_by_allocation()));
  if (allocation.followup_eval_id().empty() || !allocation.next_allocation().empty()) return;
  for (const auto& followup : call.agent().list<pb::Evaluation>(
           "/evaluations", {{"prefix", allocation.followup_eval_id()}})) {
    if (followup.wait_until() == 0) continue;
    lines.push_back({"Reschedule Eligibility", call.moment(followup.wait_until())});
  }
}

rows overview(context& call, const pb::Allocation& allocation) {
  rows lines{{"ID", allocation.id()},
             {"Eval ID", call.id(allocation.eval_id())},
             {"Name", allocation.name()},
             {"Node ID", call.id(allocation.node_id())},
             {"Node Name", allocation.node_name()},
             {"Job ID", allocation.job_id()},
             {"Job Version", allocation.job_version()},
             {"Client Status", text_of(allocation.client_status())},
             {"Client Description", allocation.client_description()},
             {"Desired Status", text_of(allocation.desired_status())},
             {"Desired Description", allocation.desired_description()},
             {"Created", call.moment(allocation.create_time())},
             {"Modified", call.moment(allocation.modify_time())}};
  add_why(call, "allocation", allocation.id(), lines);
  add_rollout(call, allocation, lines);
  add_succession(call, allocation, lines);
  if (call.args.on("verbose")) {
    const auto& metrics = allocation.metrics();
    lines.insert(lines.end(),
                 {{"Evaluated Nodes", metrics.nodes_evaluated()},
                  {"Filtered Nodes", metrics.nodes_filtered()},
                  {"Exhausted Nodes", metrics.nodes_exhausted()},
                  {"Allocation Time", spec::format_duration(duration(metrics.allocation_time()))},
                  {"Failures", metrics.coalesced_failures()}});
  }
  return lines;
}

std::string address_of(const std::string& ip, int port, int to) {
  return spec::endpoint{ip, port}.text() + (to > 0 ? fmt::format(" -> {}", to) : "");
}

void print_addresses(context& call, const pb::AllocatedResources::Shared& shared) {
  if (shared.ports().empty()) return;
  std::set<std::string> fixed;
  for (const auto& network : shared.networks()) {
    for (const auto& port : network.reserved_ports()) fixed.insert(port.label());
  }
  rows lines{{"Label", "Dynamic", "Address"}};
  for (const auto& port : shared.ports()) {
    lines.push_back({"*" + port.label(), fixed.contains(port.label()) ? "no" : "yes",
                     address_of(port.host_ip(), port.value(), port.to())});
  }
  call.out.section("Allocation Addresses:", table(lines));
}

// `usage` is null if the node did not say.
std::string resource_table(const pb::AllocatedTask& granted, std::int64_t disk_mb,
                           const pb::ResourceUsage* usage) {
  std::vector<std::string> addresses;
  for (const auto& network : granted.networks()) {
    for (const auto* ports : {&network.reserved_ports(), &network.dynamic_ports()}) {
      for (const auto& port : *ports) {
        addresses.push_back(port.label() + ": " + address_of(network.ip(), port.value(), 0));
      }
    }
  }
  auto cpu = fmt::format("{} MHz", granted.cpu().cpu_shares());
  auto memory = megabytes(granted.memory().memory_mb());
  if (usage != nullptr) {
    cpu.insert(0, fmt::format("{:.0f}/", usage->cpu_stats().total_ticks()));
    memory.insert(0, size(usage->memory_stats().rss()) + "/");
  }
  rows lines{{"CPU", "Memory", "Disk", "Addresses"},
             {cpu, memory, megabytes(disk_mb), joined(addresses, ", ")}};
  if (granted.memory().memory_max_mb() > granted.memory().memory_mb()) {
    lines.push_back({"", "Max: " + megabytes(granted.memory().memory_max_mb())});
  }
  return table(lines, "");
}

void print_usage(context& call, const pb::ResourceUsage& usage) {
  const auto& memory = usage.memory_stats();
  const auto& cpu = usage.cpu_stats();
  call.out.section("Memory Stats",
                   table({{"RSS", "Swap"}, {size(memory.rss()), size(memory.swap())}}));
  call.out.section(
      "CPU Stats",
      table({{"Percent", "System Mode", "User Mode"},
             {percent(cpu.percent()), percent(cpu.system_mode()), percent(cpu.user_mode())}}));
}

void print_events(context& call, const pb::TaskState& task) {
  const auto when = [](std::int64_t nanos) { return nanos > 0 ? date(nanos) : "N/A"; };
  call.out.section("Task Events:", fields({{"Started At", when(task.started_at())},
                                           {"Finished At", when(task.finished_at())},
                                           {"Total Restarts", task.restarts()},
                                           {"Last Restart", when(task.last_restart())}}));
  rows lines{{"Time", "Type", "Description"}};
  for (auto event = task.events().rbegin(); event != task.events().rend(); ++event) {
    lines.push_back({date(event->time()), event->type(), event->display_message()});
  }
  call.out.section("Recent Events:", table(lines));
}

// Such as "prestart sidecar"; "main" for a task with no lifecycle.
std::string lifecycle_of(const pb::Allocation& allocation, const std::string& name) {
  const auto* group = state::find_group(allocation.job(), allocation.task_group());
  if (group == nullptr) return "main";
  const auto task = std::ranges::find(group->tasks(), name, &pb::Task::name);
  if (task == group->tasks().end() || task->lifecycle().hook().empty()) return "main";
  return task->lifecycle().hook() + (task->lifecycle().sidecar() ? " sidecar" : "");
}

// Empty if the node cannot say: the rest of the status is still worth showing.
pb::AllocationUsage usage_of(context& call, const pb::Allocation& allocation) {
  if (allocation.client_status() != pb::CLIENT_RUNNING) return {};
  try {
    return call.agent().get<pb::AllocationUsage>("/client/allocation/" + allocation.id() +
                                                 "/stats");
  } catch (const failure& problem) {
    call.out.complain(fmt::format("\nNo statistics from the node. {}", problem.what()));
    return {};
  }
}

void print_tasks(context& call, const pb::Allocation& allocation) {
  const auto usages = usage_of(call, allocation);
  auto granted = sorted(allocation.allocated_resources().tasks());
  for (const auto& [name, task] : sorted(allocation.task_states())) {
    const auto found = usages.tasks().find(name);
    const auto* usage = found == usages.tasks().end() ? nullptr : &found->second.resource_usage();
    const auto lifecycle = lifecycle_of(allocation, name);
    call.out.section(
        fmt::format(R"(Task "{}"{} is "{}")", name,
                    lifecycle == "main" ? "" : " (" + lifecycle + ")", text_of(task.state())),
        "Task Resources:\n" + resource_table(granted[name],
                                             allocation.allocated_resources().shared().disk_mb(),
                                             usage));
    if (usage != nullptr && call.args.on("stats")) print_usage(call, *usage);
    print_events(call, task);
  }
}

std::string score_table(const pb::PlacementMetrics& metrics) {
  std::set<std::string> kinds;
  for (const auto& node : metrics.score_meta_data()) {
    for (const auto& score : node.scores()) kinds.insert(score.first);
  }
  rows lines{{"Node"}};
  lines[0].insert(lines[0].end(), kinds.begin(), kinds.end());
  lines[0].emplace_back("final score");
  for (const auto& node : metrics.score_meta_data()) {
    auto scores = sorted(node.scores());
    row& line = lines.emplace_back(row{node.node_id()});
    for (const auto& kind : kinds) line.emplace_back(fmt::format("{:.3g}", scores[kind]));
    line.emplace_back(fmt::format("{:.3g}", node.norm_score()));
  }
  return table(lines);
}

void print_briefly(context& call, const pb::Allocation& allocation) {
  call.out.write(fields({{"ID", allocation.id()},
                         {"Name", allocation.name()},
                         {"Created", call.moment(allocation.create_time())},
                         {"Modified", call.moment(allocation.modify_time())}}));
  rows lines{{"Name", "State", "Last Event", "Time", "Lifecycle"}};
  for (const auto& [name, task] : sorted(allocation.task_states())) {
    const auto last = task.events().empty() ? pb::TaskEvent() : *task.events().rbegin();
    lines.push_back({name, text_of(task.state()), last.type(), date(last.time()),
                     lifecycle_of(allocation, name)});
  }
  call.out.section("Tasks", table(lines));
}

std::string chosen_path(context& call) {
  return "/allocation/" + find_allocation(call, call.args.operand(0)).id();
}

int stop(context& call) {
  const auto reply = decode<pb::JobReply>(
      call.agent().put(chosen_path(call) + "/stop",
                       {{"no_shutdown_delay", if_on(call.args.on("no-shutdown-delay"))}}));
  if (!call.args.on("detach")) return follow_evaluation(call, reply.eval_id());
  call.out.line("{}", reply.eval_id());
  return 0;
}

int send_signal(context& call) {
  pb::TaskRequest request;
  request.set_task(call.args.text("task", call.args.operand(1)));
  request.set_signal(call.args.text("s", "SIGKILL"));
  call.agent().put("/client" + chosen_path(call) + "/signal", request);
  return 0;
}

int restart(context& call) {
  pb::TaskRequest request;
  request.set_task_name(call.args.text("task", call.args.operand(1)));
  request.set_all_tasks(call.args.on("all-tasks"));
  if (request.all_tasks() && !request.task_name().empty()) {
    throw misuse("Name a task or give -all-tasks, but not both");
  }
  call.agent().put("/client" + chosen_path(call) + "/restart", request);
  return 0;
}

}  // namespace

int alloc_status(context& call) {
  if (call.args.operands().empty()) {
    if (!call.args.on("json")) throw misuse("This command takes <allocation>");
    call.print_json(call.agent().fetch("/allocations").body);
    return 0;
  }
  const auto reply = call.agent().fetch(chosen_path(call));
  if (call.args.on("json")) {
    call.print_json(reply.body);
    return 0;
  }
  const auto allocation = decode<pb::Allocation>(reply);
  if (call.args.on("short")) {
    print_briefly(call, allocation);
    return 0;
  }
  call.out.write(fields(overview(call, allocation)));
  print_addresses(call, allocation.allocated_resources().shared());
  print_check_table(call, allocation);
  print_tasks(call, allocation);
  if (call.args.on("verbose")) {
    call.out.section("Placement Metrics", score_table(allocation.metrics()));
  }
  return 0;
}

commands alloc_commands() {
  return {
      {"alloc status",
       "[allocation]",
       "Show an allocation and its tasks",
       "With -json and none named, lists them all.",
       {{"short", "", "Show one line for each task."},
        {"stats", "", "Show each task's use of memory and CPU in detail."},
        verbose_flag,
        json_flag,
        template_flag},
       alloc_status},
      {"alloc stop",
       "<allocation>",
       "Stop an allocation, and have it replaced",
       "",
       {no_shutdown_delay_flag, detach_flag, verbose_flag},
       stop},
      {"alloc signal",
       "<allocation> [task]",
       "Send a signal to an allocation's tasks",
       "With no task named, all get it.",
       {{"s", "signal", "The signal; SIGKILL by default."}, task_flag, verbose_flag},
       send_signal},
      {"alloc restart",
       "<allocation> [task]",
       "Restart an allocation's tasks where they are",
       "With no task named, all that are running restart.",
       {{"all-tasks", "", "Also run again the tasks that have finished."}, task_flag, verbose_flag},
       restart},
  };
}

}  // namespace troupe::cli
