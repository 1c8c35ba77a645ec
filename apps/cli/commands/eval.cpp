#include "apps/cli/commands/commands.hpp"
#include "apps/cli/lookup.hpp"
#include "apps/cli/monitor.hpp"
#include "apps/cli/views.hpp"

namespace troupe::cli {
namespace {

int list(context& call) {
  return call.print_list<pb::Evaluation>(
      "/evaluations", {{"job", call.args.text("job")}, {"status", call.args.text("status")}},
      [&](const auto& found) { return evaluation_table(call, found); });
}

rows overview(const context& call, const pb::Evaluation& evaluation) {
  const auto& status = json::text_of(evaluation.status());
  const auto& description = evaluation.status_description();
  rows lines{{"ID", call.id(evaluation.id())},
             {"Create Time", call.moment(evaluation.create_time())},
             {"Modify Time", call.moment(evaluation.modify_time())},
             {"Status", status},
             {"Status Description", description.empty() ? status : description},
             {"Type", evaluation.type()},
             {"TriggeredBy", evaluation.triggered_by()},
             {"Job ID", evaluation.job_id()},
             {"Namespace", evaluation.namespace_()}};
  if (!evaluation.node_id().empty()) lines.push_back({"Node ID", call.id(evaluation.node_id())});
  lines.push_back({"Priority", evaluation.priority()});
  lines.push_back({"Placement Failures", placement_failures(evaluation)});
  if (evaluation.wait_until() > 0) lines.push_back({"Wait Until", date(evaluation.wait_until())});
  if (call.args.on("verbose")) {
    lines.push_back({"Previous Eval", evaluation.previous_eval()});
    lines.push_back({"Next Eval", evaluation.next_eval()});
    lines.push_back({"Blocked Eval", evaluation.blocked_eval()});
  }
  return lines;
}

}  // namespace

int eval_status(context& call) {
  if (call.args.operands().empty()) {
    if (!call.args.on("json")) throw misuse("This command takes <evaluation>");
    return list(call);
  }
  const auto evaluation = find_evaluation(call, call.args.operand(0));
  if (call.args.on("monitor")) return follow_rollout(call, evaluation.id());
  if (call.args.on("json")) {
    call.print_json(json::encode(evaluation));
    return 0;
  }
  call.out.write(fields(overview(call, evaluation)));
  if (!evaluation.failed_tg_allocs().empty()) {
    call.out.section("Failed Placements", unplaced_groups(evaluation.failed_tg_allocs()));
  }
  if (!evaluation.blocked_eval().empty()) {
    call.out.line("\nEvaluation \"{}\" waiting for additional capacity to place remainder",
                  call.id(evaluation.blocked_eval()));
  }
  return 0;
}

commands eval_commands() {
  return {
      {"eval status",
       "[evaluation]",
       "Show an evaluation",
       "Says why any group could not be placed. With -json and none named, lists them all.",
       {{"monitor", "", "Follow it to its end, with the exit codes of `job run`."},
        verbose_flag,
        json_flag,
        template_flag},
       eval_status},
      {"eval list",
       "",
       "List evaluations",
       "",
       {{"job", "job", "List only this job's."},
        {"status", "status", "List only those with this status, such as blocked."},
        filter_flag,
        per_page_flag,
        page_token_flag,
        verbose_flag,
        json_flag,
        template_flag},
       list},
  };
}

}  // namespace troupe::cli
