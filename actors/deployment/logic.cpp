#include "actors/deployment/logic.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "state/encoded.hpp"

namespace troupe::deployment {
namespace {

// Whether the group has done all that it can do by itself, so that no deadline runs.
bool at_rest(const pb::DeploymentGroup& group) {
  return group.healthy_allocs() >=
         (awaits_promotion(group) ? group.desired_canaries() : group.desired_total());
}

bool deadline_runs(const pb::DeploymentGroup& group) {
  return group.require_progress_by() != 0 && !at_rest(group);
}

void allow_progress_from(pb::DeploymentGroup& group, instant start) {
  if (group.progress_deadline() == 0) return;
  const auto due = to_nanos(later(start, group.progress_deadline()));
  group.set_require_progress_by(std::max(group.require_progress_by(), due));
}

class turn {
 public:
  turn(const review& shown, instant now)
      : shown_(shown), now_(now), next_(*shown.record), tallies_(shown.progress) {}

  step decide() {
    for (auto& [name, group] : *next_.mutable_task_groups()) recount(name, group);
    if (shown_.order) {
      const auto done =
          std::visit([&](const auto& action) { return obey(action); }, shown_.order->action);
      if (!done) out_.given.refusal = done.error();
    }
    if (next_.status() == pb::DEPLOYMENT_RUNNING) judge();

    out_.given.number = shown_.number;
    out_.wake_at = next_deadline(next_);
    if (!state::same(next_, *shown_.record)) {
      next_.set_modify_time(to_nanos(now_));
      out_.given.next = std::move(next_);
    }
    return std::move(out_);
  }

 private:
  template <class Test>
  bool any_group(Test test) {
    return std::ranges::any_of(next_.task_groups(), [&](const auto& entry) {
      return test(entry.second, tallies_[entry.first]);
    });
  }

  void recount(const std::string& name, pb::DeploymentGroup& group) {
    const auto& seen = tallies_[name];
    // A group may wait for its first room for as long as that takes. Anything else is on the clock,
    // which starts afresh when a rest is disturbed.
    const bool begun = seen.placed > 0 || !shown_.blocked_groups.contains(name);
    const bool fresh_start = begun && (group.require_progress_by() == 0 || at_rest(group));
    group.set_placed_allocs(seen.placed);
    group.set_healthy_allocs(seen.healthy_canaries +
                             (awaits_promotion(group) ? 0 : seen.healthy_holders));
    group.set_unhealthy_allocs(seen.unhealthy);
    if (!group.promoted()) {
      group.mutable_placed_canaries()->Assign(seen.canaries.begin(), seen.canaries.end());
    }
    if (fresh_start && !at_rest(group)) allow_progress_from(group, now_);
    if (seen.last_healthy != 0) allow_progress_from(group, from_nanos(seen.last_healthy));
  }

  void become(pb::DeploymentStatus status, const char* why) {
    next_.set_status(status);
    next_.set_status_description(why);
  }

  void give_up(const char* why) {
    become(pb::DEPLOYMENT_FAILED, why);
    out_.given.revert = any_group([](const auto& group, auto&) { return group.auto_revert(); });
  }

  result<> obey(const job::promote& order) {
    std::set<std::string> chosen(order.groups.begin(), order.groups.end());
    for (const auto& [name, group] : next_.task_groups()) {
      if (order.groups.empty() && awaits_promotion(group)) chosen.insert(name);
    }
    if (chosen.empty()) return fail(fault::invalid, "the deployment has no canaries to promote");
    for (const auto& name : chosen) {
      const auto found = next_.task_groups().find(name);
      if (found == next_.task_groups().end() || !awaits_promotion(found->second)) {
        return fail(fault::invalid, "group {:?} has no canaries to promote", name);
      }
      if (tallies_[name].healthy_canaries < found->second.desired_canaries()) {
        return fail(fault::invalid, "group {:?} has {} of {} canaries healthy", name,
                    tallies_[name].healthy_canaries, found->second.desired_canaries());
      }
    }
    for (const auto& name : chosen) {
      auto& group = next_.mutable_task_groups()->at(name);
      group.set_promoted(true);
      allow_progress_from(group, now_);
    }
    return {};
  }

  result<> obey(const job::abandon& /*order*/) {
    give_up("Deployment marked as failed");
    return {};
  }

  result<> obey(const job::pause& order) {
    if (order.paused) {
      become(pb::DEPLOYMENT_PAUSED, "Deployment is paused");
    } else if (next_.status() == pb::DEPLOYMENT_PAUSED) {
      next_.set_status(pb::DEPLOYMENT_RUNNING);
      for (auto& [name, group] : *next_.mutable_task_groups()) {
        if (group.require_progress_by() != 0) allow_progress_from(group, now_);
      }
    }
    return {};
  }

  // The job has stored the verdicts already.
  result<> obey(const job::set_health& order) {
    if (!order.unhealthy.empty()) give_up("Failed due to unhealthy allocations");
    return {};
  }

  void judge() {
    if (any_group([](const auto& group, auto&) {
          return group.progress_deadline() == 0 && group.unhealthy_allocs() > 0;
        })) {
      return give_up("Failed due to unhealthy allocations");
    }
    if (const auto due = next_deadline(next_); due && now_ >= *due) {
      return give_up("Failed due to progress deadline");
    }
    const bool manual = any_group(
        [](const auto& group, auto&) { return awaits_promotion(group) && !group.auto_promote(); });
    const bool unpromoted =
        any_group([](const auto& group, auto&) { return awaits_promotion(group); });
    if (unpromoted && (manual || !obey(job::promote{}))) {
      return become(pb::DEPLOYMENT_RUNNING, running_description(next_));
    }
    const bool unfinished = any_group([](const auto& group, const tally& seen) {
      return seen.healthy_holders < group.desired_total();
    });
    if (unfinished) return become(pb::DEPLOYMENT_RUNNING, running_description(next_));
    become(pb::DEPLOYMENT_SUCCESSFUL, "Deployment completed successfully");
  }

  const review& shown_;
  instant now_;
  pb::Deployment next_;
  std::map<std::string, tally> tallies_;
  step out_;
};

}  // namespace

void tally::count(const state::allocation& member, int sign) {
  const auto* verdict = member.verdict();
  const auto role = member.placement->role();
  placed += sign;
  if (verdict != nullptr && !verdict->healthy()) unhealthy += sign;
  if (!member.wanted() || member.finished() || role == pb::ROLE_UNREACHABLE) return;
  if (role == pb::ROLE_CANARY && sign > 0) canaries.insert(member.id());
  if (role == pb::ROLE_CANARY && sign < 0) canaries.erase(member.id());
  if (verdict == nullptr || !verdict->healthy()) return;
  (role == pb::ROLE_CANARY ? healthy_canaries : healthy_holders) += sign;
  last_healthy = std::max(last_healthy, verdict->time());
}

step decide(const review& shown, instant now) { return turn(shown, now).decide(); }

std::optional<instant> next_deadline(const pb::Deployment& record) {
  if (record.status() != pb::DEPLOYMENT_RUNNING) return std::nullopt;
  std::optional<instant> earliest;
  for (const auto& [name, group] : record.task_groups()) {
    const auto due = from_nanos(group.require_progress_by());
    if (deadline_runs(group) && (!earliest || due < *earliest)) earliest = due;
  }
  return earliest;
}

const char* running_description(const pb::Deployment& record) {
  const char* description = "Deployment is running";
  for (const auto& [name, group] : record.task_groups()) {
    if (!awaits_promotion(group)) continue;
    if (!group.auto_promote()) return "Deployment is running but requires manual promotion";
    description = "Deployment is running pending automatic promotion";
  }
  return description;
}

}  // namespace troupe::deployment
