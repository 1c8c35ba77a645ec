// The commands that concern the whole cluster.
#include <spawn.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cstring>

#include "apps/cli/commands/commands.hpp"
#include "apps/cli/lookup.hpp"
#include "net/api.pb.h"

namespace troupe::cli {
namespace {

constexpr const char* scheduler_path = "/operator/scheduler/configuration";

// What an ID may name, and where the web UI shows it.
struct kind {
  std::string_view name;
  const google::protobuf::RepeatedPtrField<std::string>* ids;
  int (*show)(context&);
  std::string (*page)(context&, const std::string& prefix);
};

// Without its `ids`.
kind kind_named_by(context& call, const std::string& prefix) {
  pb::SearchRequest request;
  request.set_prefix(prefix);
  request.set_context("all");
  const auto found = decode<pb::SearchReply>(call.agent().put("/search", request)).matches();
  std::vector<kind> kinds{
      {"Jobs", &found.jobs(), job_status,
       [](context& same, const std::string& id) {
         const auto job = find_job(same, id);
         return fmt::format("jobs/{}@{}", escape(job.id()), escape(job.namespace_()));
       }},
      {"Allocations", &found.allocs(), alloc_status,
       [](auto& same, auto& id) { return "allocations/" + find_allocation(same, id).id(); }},
      {"Nodes", &found.nodes(), node_status,
       [](auto& same, auto& id) { return "clients/" + find_node_id(same, id); }},
      {"Evaluations", &found.evals(), eval_status,
       [](auto& same, auto& id) { return "evaluations/" + find_evaluation(same, id).id(); }},
      {"Deployments", &found.deployment(), deployment_status,
       [](auto& same, auto& id) { return "deployments/" + find_deployment(same, id).id(); }}};
  if (std::ranges::count(found.jobs(), prefix) > 0) kinds.resize(1);
  std::erase_if(kinds, [](const kind& each) { return each.ids->empty(); });
  if (kinds.empty()) throw failure(R"(Nothing has an ID that starts with "{}")", prefix);
  if (kinds.size() == 1) return {kinds[0].name, nullptr, kinds[0].show, kinds[0].page};
  std::string choices;
  for (const kind& each : kinds) {
    choices += fmt::format("\n{}:\n{}\n", each.name, joined(*each.ids, ", "));
  }
  throw failure("Multiple matches found for id \"{}\"\n{}", prefix, choices);
}

int status(context& call) {
  if (call.args.operands().empty()) return job_status(call);
  return kind_named_by(call, call.args.operand(0)).show(call);
}

int open_ui(context& call) {
  const auto id = call.args.operand(0);
  const auto given = call.agent().chosen();
  auto url =
      fmt::format("{}/ui/{}", given.address.substr(0, given.address.find_last_not_of('/') + 1),
                  id.empty() ? "" : kind_named_by(call, id).page(call, id));
  std::vector<std::string> choices;
  if (id.empty() && !given.space.empty()) choices.push_back("namespace=" + escape(given.space));
  if (!given.region.empty()) choices.push_back("region=" + escape(given.region));
  if (!choices.empty()) url += "?" + joined(choices, "&");
  if (call.args.on("show-url")) {
    call.out.line("URL for web UI: {}", url);
    return 0;
  }
  call.out.line("Opening URL {:?}", url);
  call.out.flush();
  std::string opener = "xdg-open";
  const std::array<char*, 3> words{opener.data(), url.data(), nullptr};
  // It is not waited for, as it may last for as long as the browser.
  if (const int failed = posix_spawnp(nullptr, words[0], nullptr, nullptr, words.data(), environ)) {
    throw failure("Cannot run xdg-open: {}. Open the URL yourself.", std::strerror(failed));
  }
  return 0;
}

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
      {"status",
       "[subject]",
       "Show whatever an ID names",
       "It may be a job, allocation, node, evaluation or deployment. With no ID, lists the jobs.",
       {verbose_flag, json_flag},
       status},
      {"ui",
       "[id]",
       "Open the web UI in a browser",
       "With an ID, opens the page of that job, allocation, node, evaluation or deployment.",
       {{"show-url", "", "Print the URL instead."},
        refuse("authenticate", "", "Troupe has no one-time tokens: sign in on the page.")},
       open_ui},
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
