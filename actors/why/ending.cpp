// What ended an allocation, and whether anything takes its place.
#include <algorithm>

#include "actors/evaluation/policies.hpp"
#include "actors/why/inquiry.hpp"

namespace troupe::why {
namespace {

struct setback {
  std::string text;
  std::string_view advice;
};

// The event that says most about why a task failed: the last that is not only a consequence.
setback last_setback(const pb::TaskState& task, const std::string& job_type) {
  const auto& events = task.events();
  const auto found = std::find_if(events.rbegin(), events.rend(), [](const pb::TaskEvent& event) {
    if (event.type() == "Terminated") return event.exit_code() != 0 || event.signal() != 0;
    return !event.setup_error().empty() || !event.driver_error().empty() ||
           !event.download_error().empty();
  });
  if (found == events.rend()) {
    const bool should_stay =
        !state::runs_once(job_type) &&
        std::ranges::count(events, std::string_view("Terminated"), &pb::TaskEvent::type) > 0;
    if (!should_stay) return {"exited"};
    return {"exited with code 0",
            R"(A task of this job must keep running: work that ends needs type = "batch". )"};
  }
  if (found->type() != "Terminated") return {"failed: " + found->display_message()};
  if (const auto oom = found->details().find("oom_killed");
      oom != found->details().end() && oom->second == "true") {
    return {"ran out of memory", "Raise the memory in its resources block. "};
  }
  if (found->signal() != 0) return {fmt::format("was ended by signal {}", found->signal())};
  return {fmt::format("exited with code {}{}{}", found->exit_code(),
                      found->message().empty() ? "" : ": ", found->message())};
}

void add_failed_tasks(pb::Reason& reason, const state::allocation& member) {
  const auto& states = member.observed().task_states();
  for (const auto& [name, task] : std::map(states.begin(), states.end())) {
    if (task.failed()) add_cause(reason, explain_setback(member, name, task));
  }
  if (reason.causes().empty() && !member.observed().client_description().empty()) {
    add_cause(reason, say("", "", {.text = member.observed().client_description()}));
  }
}

void add_loss(inquiry& asking, pb::Reason& reason, const state::allocation& member) {
  const auto node = asking.records.find_by_id<pb::Node>(member.placement->node_id());
  if (node && node->status() != pb::NODE_READY && asking.asker.sees_nodes) {
    auto absence = explain_absence(*node);
    // The allocation no longer waits for it.
    absence.clear_wait();
    absence.clear_ends();
    add_cause(reason, std::move(absence));
  } else {
    add_cause(reason, say("node", member.placement->node_id(),
                          {.text = fmt::format("its node {:?} was out of reach",
                                               member.placement->node_name())}));
  }
}

// A slot's holder that has ended badly keeps the slot until it is replaced.
void await_successor(inquiry& asking, pb::Reason& reason, const state::allocation& member) {
  const auto& file = asking.file_on(state::job_of(*member.placement));
  const auto& placement = *member.placement;
  const auto followup = std::ranges::find(file.open_evaluations, placement.followup_eval_id(),
                                          [](const auto& one) { return one->id(); });
  const bool lost = member.status() == pb::CLIENT_LOST;
  const auto force =
      fmt::format("`troupe job eval{} -force-reschedule {}`",
                  namespace_flag(placement.namespace_()), for_shell(placement.job_id()));
  if (followup != file.open_evaluations.end()) {
    reason.set_wait(lost ? "client-stop" : "reschedule-delay");
    reason.set_text(reason.text() + " and waits to be replaced");
    reason.set_deadline((*followup)->wait_until());
    reason.set_ends(lost ? "its node must have stopped it, by stop_on_client_after"
                         : "the delay of its reschedule block has passed");
    if (!lost) reason.set_remedy(force + " replaces it now.");
  } else if (state::runs_everywhere(placement.job_type()) ||
             (!lost && !evaluation::reschedule_delay(
                           file.group(placement.task_group()).reschedule(), member))) {
    if (!state::runs_once(placement.job_type())) reason.set_wait("no-attempts");
    reason.set_text(reason.text() + " and has no reschedule attempts left");
    reason.set_remedy(fmt::format("Mend the job and run it again, or use {}.", force));
  } else {
    for (auto& cause : explain_unplaced(asking, file, placement.task_group())) {
      reason.set_wait("replacement");
      add_cause(reason, std::move(cause));
      // What it waits for now comes before what ended it.
      auto& all = *reason.mutable_causes();
      std::rotate(all.pointer_begin(), all.pointer_end() - 1, all.pointer_end());
    }
    if (!reason.wait().empty()) reason.set_text(reason.text() + " and has no replacement yet");
  }
}

}  // namespace

pb::Reason explain_setback(const state::allocation& member, const std::string& name,
                           const pb::TaskState& task) {
  const auto last = last_setback(task, member.placement->job_type());
  saying said{.text = fmt::format("task {:?} {}", name, last.text),
              .since = std::max(task.finished_at(), task.last_restart())};
  if (const auto restarts = static_cast<std::int64_t>(task.restarts()); restarts > 0) {
    said.text += fmt::format(" ({})", counted(restarts, "restart", "restarts"));
  }
  if (task.started_at() != 0) {
    said.remedy = fmt::format("{}`troupe alloc logs{} -stderr {} {}` shows its output.",
                              last.advice, namespace_flag(member.placement->namespace_()),
                              short_id(member.id()), for_shell(name));
  }
  return say("task", name, std::move(said));
}

pb::Reason explain_ending(inquiry& asking, const state::allocation& member) {
  const auto& placement = *member.placement;
  auto reason = say("allocation", member.id(), {.since = member.observed().finished_at()});
  std::string how = "completed";
  if (member.status() == pb::CLIENT_FAILED) {
    how = "failed";
    add_failed_tasks(reason, member);
  } else if (member.status() == pb::CLIENT_LOST) {
    how = "was lost";
    add_loss(asking, reason, member);
  } else if (!placement.preempted_by().empty()) {
    how = "was preempted by allocation " + short_id(placement.preempted_by());
  } else if (!member.wanted()) {
    how = fmt::format("was stopped ({})", placement.desired_description());
  }
  reason.set_text(fmt::format("allocation {} {}", short_id(member.id()), how));
  if (!placement.next_allocation().empty()) {
    reason.set_text(fmt::format("{} and was replaced by {}", reason.text(),
                                short_id(placement.next_allocation())));
  } else if (member.wanted() && member.status() != pb::CLIENT_COMPLETE) {
    await_successor(asking, reason, member);
  }
  return reason;
}

}  // namespace troupe::why
