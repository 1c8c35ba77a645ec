// The commands that change a job that is already there.
#include <algorithm>

#include "apps/cli/commands/commands.hpp"
#include "apps/cli/lookup.hpp"
#include "apps/cli/monitor.hpp"

namespace troupe::cli {
namespace {

std::string chosen_job(context& call) { return find_job(call, call.args.operand(0)).id(); }

std::string evaluation_of(const http_reply& reply) { return decode<pb::JobReply>(reply).eval_id(); }

int stop(context& call) {
  const auto& args = call.args;
  // Every name is settled first, so that a mistyped one stops nothing.
  const auto space = call.agent().chosen().space;
  std::vector<pb::JobStub> jobs;
  for (const auto& name : args.operands()) {
    call.agent().use_namespace(space);
    const auto& id = jobs.emplace_back(find_job(call, name)).id();
    if (id != name && !args.on("yes") && !call.out.confirm(fmt::format(R"(Stop job "{}"?)", id))) {
      call.out.line("Nothing was stopped");
      return 0;
    }
  }
  int code = 0;
  for (const auto& job : jobs) {
    call.agent().use_namespace(job.namespace_());
    const auto evaluation = evaluation_of(call.agent().erase(
        job_path(job.id()), {{"purge", if_on(args.on("purge"))},
                             {"global", if_on(args.on("global"))},
                             {"eval_priority", args.text("eval-priority")},
                             {"no_shutdown_delay", if_on(args.on("no-shutdown-delay"))}}));
    if (evaluation.empty()) continue;
    if (args.on("detach")) {
      call.out.line("{}", evaluation);
    } else {
      code = std::max(code, follow_evaluation(call, evaluation));
    }
  }
  return code;
}

int evaluate(context& call) {
  pb::EvaluateRequest request;
  request.set_job_id(chosen_job(call));
  request.mutable_eval_options()->set_force_reschedule(call.args.on("force-reschedule"));
  const auto id =
      evaluation_of(call.agent().put(job_path(request.job_id()) + "/evaluate", request));
  if (!call.args.on("detach")) return follow_rollout(call, id);
  call.out.line(R"(Created eval ID: "{}")", call.id(id));
  return 0;
}

int revert(context& call) {
  pb::RevertRequest request;
  request.set_job_version(whole_number(call.args.operand(1), "The version"));
  request.set_job_id(chosen_job(call));
  request.set_vault_token(call.args.text("vault-token"));
  return follow_unless_detached(
      call, evaluation_of(call.agent().put(job_path(request.job_id()) + "/revert", request)));
}

std::string only_group(context& call, const std::string& path) {
  const auto job = call.agent().get<pb::Job>(path);
  if (job.task_groups_size() == 1) return job.task_groups(0).name();
  std::vector<std::string> names;
  for (const auto& group : job.task_groups()) names.push_back(group.name());
  throw misuse("Name the group to scale: {}", joined(names, ", "));
}

int scale(context& call) {
  const auto& operands = call.args.operands();
  pb::ScaleRequest request;
  request.set_count(whole_number(operands.back(), "The count"));
  request.set_job_modify_index(call.args.number("check-index").value_or(0));
  request.set_message("submitted using the Troupe CLI");
  const auto path = job_path(chosen_job(call));
  (*request.mutable_target())["Group"] =
      operands.size() == 3 ? operands[1] : only_group(call, path);
  return follow_unless_detached(call, evaluation_of(call.agent().put(path + "/scale", request)));
}

int dispatch(context& call) {
  const auto& args = call.args;
  pb::DispatchRequest request;
  if (args.operands().size() == 2) request.set_payload(call.out.read(args.operand(1)));
  for (const auto& [key, value] : args.pairs("meta")) (*request.mutable_meta())[key] = value;
  request.set_id_prefix_template(args.text("id-prefix-template"));
  request.set_priority(args.count("priority"));
  request.set_job_id(chosen_job(call));
  const auto reply = decode<pb::DispatchReply>(
      call.agent().put(job_path(request.job_id()) + "/dispatch", request,
                       {{"idempotency_token", args.text("idempotency-token")}}));

  rows lines{{"Dispatched Job ID", reply.dispatched_job_id()}};
  if (!reply.eval_id().empty()) lines.push_back({"Evaluation ID", call.id(reply.eval_id())});
  call.out.write(fields(lines));
  if (args.on("detach") || reply.eval_id().empty()) return 0;
  call.out.write("\n");
  return follow_evaluation(call, reply.eval_id());
}

int force_launch(context& call) {
  const auto id = evaluation_of(call.agent().put(job_path(chosen_job(call)) + "/periodic/force"));
  if (call.args.on("detach")) call.out.line("Force periodic successful");
  return follow_unless_detached(call, id);
}

int promote(context& call) {
  const auto job = chosen_job(call);
  const auto latest = call.agent().get<pb::Deployment>(job_path(job) + "/deployment");
  if (latest.id().empty()) throw failure(R"(Job "{}" has no deployment to promote)", job);
  return promote_deployment(call, latest.id());
}

}  // namespace

commands job_change_commands() {
  return {
      {"job stop",
       "<job>...",
       "Stop jobs",
       "A stopped job can still be looked into until it is collected.",
       {{"purge", "", "Forget the job at once."},
        {"yes", "", "Do not ask when only the start of a job's name is given."},
        {"global", "", "Stop it in every region that it spans, which is only ever one."},
        no_shutdown_delay_flag,
        eval_priority_flag,
        detach_flag,
        verbose_flag},
       stop},
      {"job eval",
       "<job>",
       "Have the scheduler look at a job again",
       "",
       {{"force-reschedule", "", "Replace failed allocations now, whatever their policy says."},
        detach_flag,
        verbose_flag},
       evaluate},
      {"job revert",
       "<job> <version>",
       "Run an earlier version of a job again",
       "It becomes a new version. `job history` lists the choices.",
       {detach_flag, verbose_flag, consul_token_flag, vault_token_flag},
       revert},
      {"job scale",
       "<job> [group] <count>",
       "Change how many copies of a group run",
       "A job with one group needs no group named.",
       {{"check-index", "n", "Go on only if the job's modify index is this one."},
        detach_flag,
        verbose_flag},
       scale},
      {"job dispatch",
       "<job> [payload-file]",
       "Start an instance of a parameterized job",
       "The payload file may be - for standard input.",
       {{"meta", "key=value", "Give the instance this metadata. May be given again."},
        {"idempotency-token", "text", "Start nothing if an instance with this token exists."},
        {"id-prefix-template", "text", "Put this text in the instance's ID."},
        {"priority", "n", "Give the instance this priority instead of the job's."},
        detach_flag,
        verbose_flag},
       dispatch},
      {"job periodic force",
       "<job>",
       "Launch a periodic job now",
       "It launches even if prohibit_overlap is set.",
       {detach_flag, verbose_flag},
       force_launch},
      {"job promote",
       "<job>",
       "Promote the canaries of a job's latest deployment",
       "",
       {group_flag, detach_flag, verbose_flag},
       promote},
  };
}

}  // namespace troupe::cli
