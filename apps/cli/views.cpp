#include "apps/cli/views.hpp"

#include <algorithm>

#include "spec/cron/schedule.hpp"

namespace troupe::cli {

using json::text_of;

std::string job_table(context& call, const std::vector<pb::JobStub>& jobs) {
  if (jobs.empty()) return "No running jobs\n";
  rows lines{{"ID", "Namespace", "Type", "Priority", "Status", "Submit Date"}};
  for (const auto& job : jobs) {
    const auto type = job.type() + (job.periodic() ? "/periodic" : "") +
                      (job.parameterized_job() ? "/parameterized" : "");
    lines.push_back({job.id(), job.namespace_(), type, job.priority(),
                     text_of(job.status()) + (job.stop() ? " (stopped)" : ""),
                     date(job.submit_time())});
  }
  if (call.agent().chosen().space != "*") hide(lines, {"Namespace"});
  return table(lines);
}

std::string allocation_table(const context& call, std::vector<pb::Allocation> allocations) {
  if (allocations.empty()) return "No allocations placed\n";
  sort_newest_first(allocations);
  rows lines{{"ID", "Eval ID", "Node ID", "Node Name", "Task Group", "Version", "Desired", "Status",
              "Created", "Modified"}};
  for (const auto& each : allocations) {
    lines.push_back({call.id(each.id()), each.eval_id(), call.id(each.node_id()), each.node_name(),
                     each.task_group(), each.job_version(), text_of(each.desired_status()),
                     text_of(each.client_status()), call.moment(each.create_time()),
                     call.moment(each.modify_time())});
  }
  if (!call.args.on("verbose")) hide(lines, {"Eval ID", "Node Name"});
  return table(lines);
}

std::string evaluation_table(const context& call, std::vector<pb::Evaluation> evaluations) {
  if (evaluations.empty()) return "No evals found\n";
  sort_newest_first(evaluations);
  rows lines{{"ID", "Priority", "Triggered By", "Job ID", "Namespace", "Node ID", "Status",
              "Placement Failures"}};
  for (const auto& each : evaluations) {
    lines.push_back({call.id(each.id()), each.priority(), each.triggered_by(), each.job_id(),
                     each.namespace_(), call.id(each.node_id()), text_of(each.status()),
                     placement_failures(each)});
  }
  return table(lines);
}

std::string deployment_table(const context& call, std::vector<pb::Deployment> deployments) {
  if (deployments.empty()) return "No deployments found\n";
  sort_newest_first(deployments);
  rows lines{{"ID", "Job ID", "Job Version", "Status", "Description"}};
  for (const auto& each : deployments) {
    lines.push_back({call.id(each.id()), each.job_id(), each.job_version(), text_of(each.status()),
                     each.status_description()});
  }
  return table(lines);
}

std::string pool_table(const std::vector<pb::NodePool>& pools) {
  return description_table(pools, "node pools");
}

std::string namespace_table(const std::vector<pb::Namespace>& spaces) {
  return description_table(spaces, "namespaces");
}

rows node_rows(const context& call, const std::vector<pb::NodeStub>& nodes) {
  rows lines{{"ID", "Node Pool", "DC", "Name", "Class", "OS", "Address", "Version", "Drain",
              "Eligibility", "Status"}};
  for (const auto& node : nodes) {
    lines.push_back({call.id(node.id()), node.node_pool(), node.datacenter(), node.name(),
                     node.node_class(), sorted(node.attributes())["os.name"], node.address(),
                     node.version(), node.drain(), text_of(node.scheduling_eligibility()),
                     text_of(node.status())});
  }
  if (!call.args.on("os")) hide(lines, {"OS"});
  if (!call.args.on("verbose")) hide(lines, {"Address", "Version"});
  return lines;
}

std::string deployment_groups(const pb::Deployment& deployment) {
  rows lines{{"Task Group", "Auto Revert", "Promoted", "Desired", "Canaries", "Placed", "Healthy",
              "Unhealthy", "Progress Deadline"}};
  bool reverts = false;
  bool canaries = false;
  bool deadlines = false;
  for (const auto& [name, group] : sorted(deployment.task_groups())) {
    reverts |= group.auto_revert();
    canaries |= group.desired_canaries() > 0;
    deadlines |= group.progress_deadline() != 0;
    lines.push_back({name, group.auto_revert(),
                     group.desired_canaries() > 0 ? cell(group.promoted()) : cell("N/A"),
                     group.desired_total(), group.desired_canaries(), group.placed_allocs(),
                     group.healthy_allocs(), group.unhealthy_allocs(),
                     date(group.require_progress_by())});
  }
  if (!reverts) hide(lines, {"Auto Revert"});
  if (!canaries) hide(lines, {"Promoted", "Canaries"});
  if (!deadlines) hide(lines, {"Progress Deadline"});
  return table(lines, "N/A");
}

std::string deployment_details(const context& call, const pb::Deployment& deployment) {
  return fields({{"ID", call.id(deployment.id())},
                 {"Job ID", deployment.job_id()},
                 {"Job Version", deployment.job_version()},
                 {"Status", text_of(deployment.status())},
                 {"Description", deployment.status_description()}}) +
         "\nDeployed\n" + deployment_groups(deployment);
}

std::string placement_failures(const pb::Evaluation& evaluation) {
  if (evaluation.status() == pb::EVAL_BLOCKED) return "N/A - In Progress";
  return fmt::to_string(!evaluation.failed_tg_allocs().empty());
}

std::string placement_reasons(const pb::PlacementMetrics& metrics) {
  std::string text;
  const auto add = [&](const std::string& reason) { text += "* " + printable(reason) + "\n"; };
  if (metrics.nodes_evaluated() == 0) add("No nodes were eligible for evaluation");
  for (const auto& [datacenter, count] : sorted(metrics.nodes_available())) {
    if (count == 0) add(fmt::format(R"(No nodes are available in datacenter "{}")", datacenter));
  }
  for (const auto& [name, count] : sorted(metrics.class_filtered())) {
    add(fmt::format(R"(Class "{}": {} nodes excluded by filter)", name, count));
  }
  for (const auto& [rule, count] : sorted(metrics.constraint_filtered())) {
    add(fmt::format(R"(Constraint "{}": {} nodes excluded by filter)", rule, count));
  }
  if (metrics.nodes_exhausted() > 0) {
    add(fmt::format("Resources exhausted on {} nodes", metrics.nodes_exhausted()));
  }
  for (const auto& [name, count] : sorted(metrics.class_exhausted())) {
    add(fmt::format(R"(Class "{}" exhausted on {} nodes)", name, count));
  }
  for (const auto& [name, count] : sorted(metrics.dimension_exhausted())) {
    add(fmt::format(R"(Dimension "{}" exhausted on {} nodes)", name, count));
  }
  return text;
}

std::string unplaced_groups(
    const google::protobuf::Map<std::string, pb::PlacementMetrics>& failures) {
  std::string text;
  for (const auto& [group, metrics] : sorted(failures)) {
    text += fmt::format("Task Group \"{}\" (failed to place {}):\n{}", printable(group),
                        counted(metrics.coalesced_failures() + 1, "allocation"),
                        indent(placement_reasons(metrics), "  "));
  }
  return text;
}

std::string launch_time(const pb::PeriodicConfig& periodic, instant launch) {
  const auto& zone = periodic.time_zone();
  return fmt::format("{} ({})", date(to_nanos(launch), zone.empty() ? "UTC" : zone),
                     age(launch, now()));
}

std::string next_launch(const pb::PeriodicConfig& periodic) {
  if (periodic.has_enabled() && !periodic.enabled()) return "";
  const auto launch = spec::next_launch(periodic, now()).value_or(std::nullopt);
  return launch ? launch_time(periodic, *launch) : "";
}

}  // namespace troupe::cli
