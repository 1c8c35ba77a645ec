// The commands that concern the whole cluster.
#include "apps/cli/commands/commands.hpp"
#include "net/api.pb.h"

namespace troupe::cli {
namespace {

constexpr const char* scheduler_path = "/operator/scheduler/configuration";

int collect_garbage(context& call) {
  call.agent().put("/system/gc");
  return 0;
}

int reconcile_summaries(context& call) {
  call.agent().put("/system/reconcile/summaries");
  return 0;
}

int get_scheduler(context& call) {
  const auto reply = call.agent().fetch(scheduler_path);
  if (call.args.on("json")) {
    call.print_json(reply.body);
    return 0;
  }
  const auto config = decode<pb::SchedulerConfigReply>(reply).scheduler_config();
  const auto& preempts = config.preemption_config();
  call.out.write(fields({{"Scheduler Algorithm", config.scheduler_algorithm()},
                         {"Memory Oversubscription", config.memory_oversubscription_enabled()},
                         {"Reject Job Registration", config.reject_job_registration()},
                         {"Pause Eval Broker", config.pause_eval_broker()},
                         {"Preemption System Scheduler", preempts.system_scheduler_enabled()},
                         {"Preemption Service Scheduler", preempts.service_scheduler_enabled()},
                         {"Preemption Batch Scheduler", preempts.batch_scheduler_enabled()},
                         {"Preemption SysBatch Scheduler", preempts.sysbatch_scheduler_enabled()},
                         {"Modify Index", config.modify_index()}}));
  return 0;
}

int set_scheduler(context& call) {
  const auto& args = call.args;
  auto config = call.agent().get<pb::SchedulerConfigReply>(scheduler_path).scheduler_config();
  auto& preempts = *config.mutable_preemption_config();
  config.set_scheduler_algorithm(args.text("scheduler-algorithm", config.scheduler_algorithm()));
  config.set_memory_oversubscription_enabled(
      args.on("memory-oversubscription", config.memory_oversubscription_enabled()));
  config.set_reject_job_registration(
      args.on("reject-job-registration", config.reject_job_registration()));
  config.set_pause_eval_broker(args.on("pause-eval-broker", config.pause_eval_broker()));
  preempts.set_system_scheduler_enabled(
      args.on("preempt-system-scheduler", preempts.system_scheduler_enabled()));
  preempts.set_service_scheduler_enabled(
      args.on("preempt-service-scheduler", preempts.service_scheduler_enabled()));
  preempts.set_batch_scheduler_enabled(
      args.on("preempt-batch-scheduler", preempts.batch_scheduler_enabled()));
  preempts.set_sysbatch_scheduler_enabled(
      args.on("preempt-sysbatch-scheduler", preempts.sysbatch_scheduler_enabled()));

  // Always checked, so that what another operator has just set is not overwritten.
  const auto index = args.text("check-index", std::to_string(config.modify_index()));
  const auto reply = call.agent().put(scheduler_path, config, {{"cas", index}});
  if (!decode<pb::UpdatedReply>(reply).updated()) {
    throw failure("Nothing was changed: the configuration's modify index is not {}", index);
  }
  call.out.line("Scheduler configuration updated!");
  return 0;
}

int verify(context& call) {
  const auto reply = call.agent().fetch("/operator/verify");
  const auto verdict = decode<pb::VerifyReply>(reply);
  rows lines{{"Invariant", "Record", "Problem"}};
  for (const auto& each : verdict.violations()) {
    lines.push_back({each.invariant(), each.record(), each.message()});
  }
  if (call.args.on("json")) {
    call.print_json(reply.body);
  } else if (verdict.violations().empty()) {
    call.out.line("Every invariant holds at index {}", verdict.index());
  } else {
    call.out.write(table(lines));
  }
  return verdict.violations().empty() ? 0 : 2;
}

}  // namespace

commands cluster_commands() {
  return {
      {"system gc",
       "",
       "Collect garbage now",
       "Deletes finished jobs, evaluations, deployments and allocations, and nodes that are down, "
       "whatever their age.",
       {},
       collect_garbage},
      {"system reconcile summaries",
       "",
       "Recount the jobs' summaries",
       "It is here for scripts. Summaries are derived from the records, so it changes nothing.",
       {},
       reconcile_summaries},
      {"operator scheduler get-config",
       "",
       "Show the scheduler's settings",
       "",
       {json_flag, template_flag},
       get_scheduler},
      {"operator scheduler set-config",
       "",
       "Change the scheduler's settings",
       "Those not given stay as they are. Turn a switch off with =false.",
       {{"scheduler-algorithm", "name", "binpack fills nodes in turn; spread fills them evenly."},
        {"memory-oversubscription", "", "Let tasks use memory up to their memory_max."},
        {"reject-job-registration", "", "Refuse to register, dispatch and scale jobs."},
        {"pause-eval-broker", "", "Run no evaluations."},
        {"preempt-service-scheduler", "", "Let service jobs evict work of lower priority."},
        {"preempt-batch-scheduler", "", "Let batch jobs do so."},
        {"preempt-system-scheduler", "", "Let system jobs do so."},
        {"preempt-sysbatch-scheduler", "", "Let sysbatch jobs do so."},
        {"check-index", "n", "Go on only if the settings' modify index is this one."}},
       set_scheduler},
      {"operator verify",
       "",
       "Check the cluster's records against every invariant",
       "Exits 0 if all hold, 2 with the records at fault if not, and 1 if it could not check.",
       {json_flag},
       verify},
  };
}

}  // namespace troupe::cli
