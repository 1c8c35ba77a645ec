// What a job and its evaluations wait for.
#include <algorithm>

#include "actors/job/protocol.hpp"
#include "actors/why/inquiry.hpp"
#include "spec/cron/schedule.hpp"

namespace troupe::why {
namespace {

pb::Reason about(const dossier& file, saying said) {
  said.text = fmt::format("job {:?} {}", file.key.id, said.text);
  return say("job", file.key.id, std::move(said));
}

pb::Reason about(const pb::Evaluation& record, saying said) {
  said.text = fmt::format("evaluation {} {}", short_id(record.id()), said.text);
  return say("evaluation", record.id(), std::move(said));
}

members select(const dossier& file, const std::function<bool(const state::allocation&)>& matches) {
  members found;
  for (const auto& one : file.allocations) {
    if (matches(one)) found.push_back(&one);
  }
  return found;
}

pb::Reason explain_pending(inquiry& asking, const dossier& file, const pb::Evaluation& record) {
  if (record.wait_until() > to_nanos(asking.now)) {
    auto reason = about(record, {.wait = "delay",
                                 .text = "is " + record.status_description(),
                                 .since = record.create_time(),
                                 .deadline = record.wait_until(),
                                 .ends = "its time has come"});
    const auto awaited = select(
        file, [&](const auto& one) { return one.placement->followup_eval_id() == record.id(); });
    add_causes(reason, awaited, [&](const auto& one) { return explain_alone(asking, one); });
    return reason;
  }
  auto reason = about(record, {.wait = "evaluation",
                               .text = "has not been decided yet",
                               .since = std::max(record.create_time(), record.wait_until()),
                               .ends = "its job and the placer have come to it"});
  asking.blame_actor(reason, "job", job::key_of(file.key));
  asking.blame_actor(reason, "placer", "leader");
  return reason;
}

// The first child that keeps a parent with prohibit_overlap from launching.
std::optional<state::job_key> active_child(const inquiry& asking, const dossier& file) {
  std::optional<state::job_key> found;
  const state::range children{
      .space = file.key.space, .prefix = file.key.id + "/", .reverse = true};
  asking.records.scan<pb::JobHead>(children, [&](const auto& row) {
    const auto child = row.parse();
    if (child->parent_id() == file.key.id && child->status() != pb::JOB_DEAD) {
      found = state::job_of(*child);
    }
    return !found;
  });
  return found;
}

pb::Reason explain_parent(inquiry& asking, const dossier& file) {
  const auto& counts = file.head->children();
  const auto child =
      counts.pending() + counts.running() > 0 ? active_child(asking, file) : std::nullopt;
  const auto& periodic = file.job().periodic();
  saying said{.text = "runs when it is dispatched"};
  if (!file.head->parameterized()) {
    const auto next = spec::next_launch(periodic, asking.now).value_or(std::nullopt);
    said = {.text = "runs on its schedule",
            .deadline = next ? to_nanos(*next) : 0,
            .ends = "its next launch is due"};
    if (!periodic.enabled()) said = {.text = "has its periodic block turned off"};
    if (periodic.enabled() && !next) said = {.text = "has no launch left in its schedule"};
  }
  std::optional<pb::Reason> cause;
  if (child) cause = explain_job(asking, asking.file_on(*child));
  if (child && periodic.prohibit_overlap() && !file.head->parameterized()) {
    said = {.wait = "overlap",
            .text = "skips its launches, under prohibit_overlap",
            .since = asking.file_on(*child).head->submit_time(),
            .ends = "its child has ended",
            .remedy = fmt::format("`troupe job stop{} {}` ends that child.",
                                  namespace_flag(child->space), for_shell(child->id))};
  } else if (cause && !cause->wait().empty()) {
    said = {.wait = "children", .text = "has children that wait"};
  } else {
    cause.reset();
  }
  auto reason = about(file, std::move(said));
  if (cause) add_cause(reason, std::move(*cause));
  return reason;
}

pb::Reason explain_stop(inquiry& asking, const dossier& file) {
  const auto left = select(file, [](const auto& one) { return !one.finished(); });
  if (left.empty()) {
    return about(file, {.text = "was stopped by an operator", .since = file.head->submit_time()});
  }
  auto reason =
      about(file, {.wait = "stop", .text = "is stopping", .since = file.head->submit_time()});
  add_causes(reason, left, [&](const auto& one) { return explain_alone(asking, one); });
  return reason;
}

pb::Reason explain_rest(inquiry& asking, const dossier& file) {
  const auto live = static_cast<std::int64_t>(select(file, is_live).size());
  if (live > 0) {
    return about(file, {.text = fmt::format("runs {} and waits for nothing",
                                            counted(live, "allocation", "allocations"))});
  }
  const auto& groups = file.job().task_groups();
  if (std::ranges::all_of(groups, [](const auto& group) { return group.count() == 0; })) {
    return about(file, {.text = "runs nothing, as its count is 0"});
  }
  if (file.head->type() == "system" && !groups.empty()) {
    auto reason = about(
        file, {.wait = "no-node", .text = "runs nowhere", .ends = "a node that suits it is ready"});
    add_unsuitable_nodes(asking, reason, file.job(), groups[0]);
    return reason;
  }
  return about(file, {.text = "has completed", .since = file.head->dead_since()});
}

}  // namespace

pb::Reason explain_evaluation(inquiry& asking, const pb::Evaluation& record) {
  const auto& file = asking.file_on(state::job_of(record));
  if (record.status() == pb::EVAL_PENDING) return explain_pending(asking, file, record);
  saying said{.text = "is complete", .since = record.modify_time()};
  if (record.status() == pb::EVAL_BLOCKED) {
    said = {.wait = "blocked", .text = "is blocked", .since = record.create_time()};
  } else if (record.status() != pb::EVAL_COMPLETE) {
    said.text =
        fmt::format("{}: {}", record.status() == pb::EVAL_FAILED ? "failed" : "was cancelled",
                    record.status_description());
  }
  auto reason = about(record, std::move(said));
  for (auto& cause : explain_unplaced(asking, file)) {
    if (cause.id() != record.id() && cause.id() != record.blocked_eval()) continue;
    if (reason.causes().empty() && record.status() == pb::EVAL_COMPLETE) {
      reason.set_text(
          fmt::format("{}, and left the rest to {}", reason.text(), short_id(cause.id())));
    }
    add_cause(reason, std::move(cause));
  }
  return reason;
}

pb::Reason explain_job(inquiry& asking, const dossier& file) {
  if (file.head->stop() || file.head->purged()) return explain_stop(asking, file);
  if (file.head->periodic() || file.head->parameterized()) return explain_parent(asking, file);

  auto reason = about(file, {.wait = "work", .text = "is not running as it should"});
  for (const auto& open : file.open_evaluations) {
    const bool is_due = open->wait_until() <= to_nanos(asking.now);
    // A delay that an allocation waits for is explained with that allocation.
    if (open->status() == pb::EVAL_PENDING && (is_due || open->triggered_by() != "alloc-failure")) {
      add_cause(reason, explain_pending(asking, file, *open));
    }
  }
  const auto* rollout = file.deployment.get();
  if (rollout != nullptr && rollout->job_revision() != file.head->revision()) rollout = nullptr;
  if (rollout != nullptr && !state::finished(rollout->status())) {
    reason.set_text(fmt::format("job {:?} has not finished rolling out version {}", file.key.id,
                                file.head->version()));
    add_cause(reason, explain_deployment(asking, *rollout));
    return reason;
  }

  auto unsettled = select(file, [&](const auto& one) { return is_unsettled(file, one); });
  const auto is_outdated = [&](const state::allocation* one) {
    return is_live(*one) && one->placement->job_revision() != file.head->revision();
  };
  const bool has_failed = rollout != nullptr && rollout->status() == pb::DEPLOYMENT_FAILED;
  if (has_failed && std::erase_if(unsettled, is_outdated) > 0) {
    reason.set_text(
        fmt::format("job {:?} is held back from version {}", file.key.id, file.head->version()));
    add_cause(reason, explain_deployment(asking, *rollout));
    return reason;
  }
  for (auto& cause : explain_unplaced(asking, file)) add_cause(reason, std::move(cause));
  std::ranges::stable_partition(unsettled, std::not_fn(is_outdated));
  add_causes(reason, unsettled, [&](const auto& one) { return explain_allocation(asking, one); });
  if (has_failed && reason.causes().empty()) {
    reason = about(file, {.text = fmt::format("runs version {} unproven", file.head->version())});
  }
  if (has_failed) add_cause(reason, explain_deployment(asking, *rollout));
  if (reason.causes().empty()) return explain_rest(asking, file);
  if (file.head->status() == pb::JOB_DEAD && state::runs_once(file.head->type())) {
    reason.clear_wait();
    reason.set_text(about(file, {.text = "has ended without completing"}).text());
  }
  return reason;
}

}  // namespace troupe::why
