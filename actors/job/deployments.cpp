#include "actors/job/deployments.hpp"

#include <algorithm>

#include "actors/job/versions.hpp"

namespace troupe::job {
namespace {

result<> check_active(const turn& now, const std::string& id) {
  const auto found = now.self.deployments.find(id);
  if (found == now.self.deployments.end()) return fail(fault::not_found, "deployment not found");
  if (!state::finished(found->second->status())) return {};
  return fail(fault::invalid, "the deployment has ended: {}", found->second->status_description());
}

result<> store_verdicts(turn& now, const std::string& deployment_id, const set_health& order) {
  std::map<std::string, bool> verdicts;
  for (const auto& id : order.healthy) verdicts[id] = true;
  for (const auto& id : order.unhealthy) verdicts[id] = false;
  for (const auto& [id, healthy] : verdicts) {
    const auto found = now.self.allocations.find(id);
    if (found == now.self.allocations.end() ||
        found->second.placement->deployment_id() != deployment_id) {
      return fail(fault::invalid, "allocation {:?} is not part of this deployment", id);
    }
  }
  for (const auto& [id, healthy] : verdicts) {
    auto next = *now.self.allocations.at(id).placement;
    auto& verdict = *next.mutable_operator_verdict();
    verdict.set_watch_id(next.health_watch().id());
    verdict.set_healthy(healthy);
    verdict.set_time(now.now());
    now.put(std::move(next));
  }
  now.want_evaluation(cause::deployment);
  return {};
}

// Whether the reconciler would decide differently under `after`.
bool changes_course(const pb::Deployment& before, const pb::Deployment& after) {
  return before.status() != after.status() ||
         std::ranges::any_of(after.task_groups(), [&](const auto& group) {
           return group.second.promoted() != before.task_groups().at(group.first).promoted();
         });
}

runtime::receipt commit(turn& now, const pb::Deployment& before, deployment::verdict& given) {
  runtime::receipt done;
  if (!given.next) return done;
  auto& next = *given.next;
  const bool succeeded = next.status() == pb::DEPLOYMENT_SUCCESSFUL;
  if (changes_course(before, next) && !succeeded) {
    now.want_evaluation(cause::deployment);
    if (now.self.evaluating) now.self.evaluating->superseded = true;
  }
  if (succeeded) mark_stable(now, next.job_revision(), true);

  const auto target = given.revert ? revert_target(now) : nullptr;
  if (target) {
    done.reverted_to = target->job().version();
    *next.mutable_status_description() +=
        fmt::format(" - rolling back to job version {}", target->job().version());
  } else if (given.revert) {
    *next.mutable_status_description() += " - no other stable job version to roll back to";
  }
  now.put(std::move(next));
  if (target) {
    install(now, target->job());
    done.eval_id = now.add_evaluation(cause::deployment);
  }
  return done;
}

}  // namespace

void take(turn& now, steer wanted, runtime::reply<runtime::receipt> reply) {
  auto accepted = check_active(now, wanted.deployment_id);
  if (const auto* order = std::get_if<set_health>(&wanted.action); accepted && order != nullptr) {
    accepted = store_verdicts(now, wanted.deployment_id, *order);
  }
  if (!accepted) return now.out.answers.push_back({std::move(reply), fail(accepted)});
  now.self.orders.push_back({std::move(wanted), std::move(reply)});
}

void advance_reviews(turn& now) {
  auto& self = now.self;
  const auto active = now.active_deployment();
  if (self.reviewing && self.reviewing->of == active) return;
  self.reviewing.reset();
  for (; !self.orders.empty(); self.orders.pop_front()) {
    const auto& first = self.orders.front();
    const auto open = check_active(now, first.wanted.deployment_id);
    if (open) break;
    now.out.answers.push_back({first.reply, fail(open)});
  }
  const bool due = std::exchange(self.review_due, false) || !self.orders.empty();
  if (!active || !due) return;

  deployment::review shown{.number = now.world.serial, .record = active, .progress = self.progress};
  for (const auto& [group, summary] : now.head().summary()) {
    if (summary.queued() > 0) shown.blocked_groups.insert(group);
  }
  if (!self.orders.empty()) shown.order = self.orders.front().wanted;
  self.reviewing = {shown.number, active, shown.order.has_value()};
  now.out.to_deployments.emplace_back(active->id(), std::move(shown));
}

void take(turn& now, deployment::verdict& given) {
  auto& self = now.self;
  if (!self.reviewing || self.reviewing->number != given.number) return;
  const auto asked = std::exchange(self.reviewing, std::nullopt).value();
  auto done = commit(now, *asked.of, given);
  if (!asked.with_order) return;

  const auto reply = self.orders.front().reply;
  self.orders.pop_front();
  if (given.refusal) return now.out.answers.push_back({reply, tl::unexpected(*given.refusal)});
  if (done.eval_id.empty()) {
    auto record = now.draft_evaluation(cause::deployment);
    record.set_deployment_id(asked.of->id());
    done.eval_id = record.id();
    now.put(std::move(record));
  }
  now.out.answers.push_back({reply, std::move(done)});
}

void take(turn& now, const review_wanted& event) {
  if (!check_active(now, event.deployment_id)) {
    now.out.to_deployments.emplace_back(event.deployment_id, deployment::dismiss{});
    return;
  }
  // The review that is out, if any, may have been lost with the deployment's mailbox.
  now.self.reviewing.reset();
  now.self.review_due = true;
}

}  // namespace troupe::job
