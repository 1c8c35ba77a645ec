#include "apps/cli/monitor.hpp"

#include <algorithm>
#include <map>

#include "apps/cli/lookup.hpp"
#include "apps/cli/views.hpp"
#include "state/records.hpp"

namespace troupe::cli {
namespace {

using json::text_of;

constexpr std::string_view major = "==> ";
constexpr std::string_view minor = "    ";

template <class... Args>
void note(context& call, std::string_view margin, fmt::format_string<Args...> format,
          Args&&... args) {
  call.out.line("{}{}: {}", margin, date(to_nanos(now())),
                printable(fmt::format(format, std::forward<Args>(args)...)));
}

// Reads a record again at each change, until `done` returns true for it.
template <class Record, class Done>
Record watch(context& call, const std::string& path, Done done) {
  for (std::uint64_t index = 0;;) {
    call.out.flush();
    auto record = decode<Record>(call.agent().await(path, index));
    if (done(record)) return record;
  }
}

pb::Evaluation await_evaluation(context& call, const std::string& id) {
  return watch<pb::Evaluation>(call, "/evaluation/" + id, [](const auto& evaluation) {
    return state::finished(evaluation.status());
  });
}

void report_placements(context& call, const pb::Evaluation& evaluation) {
  for (const auto& each :
       call.agent().list<pb::Allocation>("/evaluation/" + evaluation.id() + "/allocations")) {
    note(call, minor, R"(Allocation "{}" {}: node "{}", group "{}")", call.id(each.id()),
         each.create_index() < evaluation.create_index() ? "modified" : "created",
         call.id(each.node_id()), each.task_group());
  }
}

pb::Evaluation report_evaluation(context& call, const std::string& id) {
  note(call, major, R"(Monitoring evaluation "{}")", call.id(id));
  auto evaluation = await_evaluation(call, id);
  note(call, minor, R"(Evaluation triggered by job "{}")", evaluation.job_id());
  if (!evaluation.deployment_id().empty()) {
    note(call, minor, R"(Evaluation within deployment: "{}")", call.id(evaluation.deployment_id()));
  }
  report_placements(call, evaluation);
  const bool short_of_room = !evaluation.failed_tg_allocs().empty();
  note(call, major, R"(Evaluation "{}" finished with status "{}"{})", call.id(id),
       text_of(evaluation.status()), short_of_room ? " but failed to place all allocations:" : "");
  call.out.write(indent(unplaced_groups(evaluation.failed_tg_allocs()), minor));
  if (evaluation.status() != pb::EVAL_COMPLETE && !evaluation.status_description().empty()) {
    note(call, minor, "{}", evaluation.status_description());
  }
  if (!evaluation.blocked_eval().empty()) {
    note(call, minor, R"(Evaluation "{}" waiting for additional capacity to place remainder)",
         call.id(evaluation.blocked_eval()));
  }
  return evaluation;
}

// An evaluation that was merged into another names it, and that one has the outcome.
pb::Evaluation report_outcome(context& call, const std::string& id) {
  auto evaluation = report_evaluation(call, id);
  while (evaluation.status() == pb::EVAL_CANCELED && !evaluation.next_eval().empty()) {
    evaluation = report_evaluation(call, evaluation.next_eval());
  }
  return evaluation;
}

int exit_code(const pb::Evaluation& evaluation) {
  if (evaluation.status() == pb::EVAL_FAILED) return 1;
  return evaluation.failed_tg_allocs().empty() ? 0 : not_all_placed;
}

pb::Deployment report_deployment(context& call, const std::string& id) {
  note(call, major, R"(Monitoring deployment "{}")", call.id(id));
  return watch<pb::Deployment>(call, "/deployment/" + id, [&](const auto& deployment) {
    std::string text = "\n" + deployment_details(call, deployment);
    if (call.args.on("verbose")) {
      const auto members = call.agent().list<pb::Allocation>("/deployment/allocations/" + id);
      text += "\nAllocations\n" + allocation_table(call, members);
    }
    if (!state::finished(deployment.status())) {
      call.out.show_progress(text);
      return false;
    }
    call.out.end_progress(text);
    return true;
  });
}

void report_rollback(context& call, const pb::Deployment& failed) {
  const auto reverts = [](const auto& group) { return group.second.auto_revert(); };
  if (std::none_of(failed.task_groups().begin(), failed.task_groups().end(), reverts)) return;
  // The evaluation that starts the rollback may not have run yet.
  const auto job = job_path(failed.job_id());
  for (const auto& each : call.agent().list<pb::Evaluation>(job + "/evaluations")) {
    if (each.status() == pb::EVAL_PENDING && each.wait_until() == 0) {
      await_evaluation(call, each.id());
    }
  }
  const auto latest = call.agent().get<pb::Deployment>(job + "/deployment");
  if (latest.job_version() <= failed.job_version()) return;
  call.out.write("\n");
  report_deployment(call, latest.id());
}

// Whether the drain has yet to see it go.
bool must_leave(const pb::Node& node, const pb::Allocation& allocation) {
  if (state::finished(allocation.client_status())) return false;
  if (allocation.desired_status() != pb::DESIRED_RUN) {
    return allocation.client_status() != pb::CLIENT_UNKNOWN;
  }
  const bool spared =
      node.drain_strategy().ignore_system_jobs() && state::runs_everywhere(allocation.job_type());
  return node.has_drain_strategy() && !spared;
}

void report_departure(context& call, const pb::Allocation& before, const pb::Allocation& after) {
  if (before.desired_status() != after.desired_status()) {
    note(call, "", R"(Alloc "{}" draining)", after.id());
  }
  if (before.client_status() != after.client_status()) {
    note(call, "", R"(Alloc "{}" status {} -> {})", after.id(), text_of(before.client_status()),
         text_of(after.client_status()));
  }
}

}  // namespace

int follow_evaluation(context& call, const std::string& id) {
  return exit_code(report_outcome(call, id));
}

int follow_rollout(context& call, const std::string& evaluation_id) {
  const auto evaluation = report_outcome(call, evaluation_id);
  if (evaluation.deployment_id().empty() || evaluation.status() == pb::EVAL_FAILED) {
    return exit_code(evaluation);
  }
  return follow_deployment(call, evaluation.deployment_id()) == 0 ? exit_code(evaluation) : 1;
}

int follow_unless_detached(context& call, const std::string& evaluation_id) {
  if (evaluation_id.empty()) return 0;
  if (!call.args.on("detach")) return follow_rollout(call, evaluation_id);
  call.out.line("Evaluation ID: {}", evaluation_id);
  return 0;
}

int follow_deployment(context& call, const std::string& id) {
  const auto deployment = report_deployment(call, id);
  if (deployment.status() == pb::DEPLOYMENT_FAILED) report_rollback(call, deployment);
  return deployment.status() == pb::DEPLOYMENT_SUCCESSFUL ? 0 : 1;
}

int follow_drain(context& call, const std::string& node_id) {
  const auto path = "/node/" + node_id;
  std::map<std::string, pb::Allocation> seen;
  std::uint64_t node_index = 0;
  std::uint64_t allocations_index = 0;
  // One request cannot wait on both the node and its allocations. It waits on the allocations
  // while any must leave, and briefly, so that a cancelled drain is noticed.
  for (bool leaving = true, first = true;; first = false) {
    call.out.flush();
    (leaving ? node_index : allocations_index) = 0;
    auto allocations = decode_list<pb::Allocation>(
        call.agent().await(path + "/allocations", allocations_index, "2s"));
    const auto node = decode<pb::Node>(call.agent().await(path, node_index, "2s"));
    leaving = std::ranges::any_of(allocations, [&](auto& each) { return must_leave(node, each); });
    for (auto& each : allocations) {
      pb::Allocation& before = seen[each.id()];
      if (!first) report_departure(call, before, each);
      before = std::move(each);
    }
    if (node.has_drain_strategy() || leaving) continue;
    const bool cancelled = node.last_drain().status() == "canceled";
    note(call, "", "Drain {} for node {}", cancelled ? "cancelled" : "complete", node_id);
    return 0;
  }
}

}  // namespace troupe::cli
