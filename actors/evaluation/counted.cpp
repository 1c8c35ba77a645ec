// Reconciles a group that has a count: one slot for each index.
#include <algorithm>
#include <limits>

#include "actors/deployment/logic.hpp"
#include "actors/evaluation/policies.hpp"
#include "actors/evaluation/reconcile.hpp"
#include "actors/evaluation/slots.hpp"

namespace troupe::evaluation {
namespace {

// Whether moving it would take something away from the group's users.
bool serving(const state::allocation* member) {
  return member != nullptr && member->status() == pb::CLIENT_RUNNING &&
         (!member->placement->has_health_watch() || healthy(*member));
}

class reconciler {
 public:
  reconciler(group_view& view, const pb::Deployment* deployment)
      : view_(view), out_(view.out), group_(view.group), deployment_(deployment) {}

  void run(const members& all) {
    for (int index = 0; index < group_.count(); ++index) slots_[index];
    for (const auto* member : all) {
      if (!slots_[member->placement->index()].seat(*member)) out_.halt(*member, reason::surplus);
    }
    for (auto& [index, each] : slots_) {
      settle_roles(each);
      if (index >= group_.count()) empty(each);
    }
    find_rollout();
    for (int index = 0; index < group_.count(); ++index) fill(index, slots_[index]);
    if (awaits_promotion()) place_canaries();
    roll();
  }

 private:
  // Roles

  void promote(slot& each, const state::allocation& member, const char* why) {
    if (each.holder != nullptr) {
      out_.halt(*each.holder, why);
      out_.amend(*each.holder).set_next_allocation(member.id());
    }
    out_.amend(member).set_role(pb::ROLE_HOLDER);
    out_.amend(member).clear_next_allocation();
    each.holder = &member;
  }

  void settle_roles(slot& each) {
    if (each.canary != nullptr) settle_canary(each);
    std::erase_if(each.unreachable, [&](const state::allocation* member) {
      if (member->status() == pb::CLIENT_UNKNOWN) return false;
      const bool done = member->status() == pb::CLIENT_COMPLETE && batch_job();
      if ((!member->finished() || done) &&
          (each.holder == nullptr || keeps_original(group_, *member, *each.holder))) {
        promote(each, *member, reason::reconnected);
      } else {
        out_.halt(*member,
                  member->status() == pb::CLIENT_LOST ? reason::lost : reason::reconnected);
      }
      return true;
    });
  }

  // A promotion counts even if a newer version has cancelled its deployment since.
  void settle_canary(slot& each) {
    const auto& canary = *each.canary;
    const auto* own = view_.given.deployment.get();
    const bool current = own != nullptr && own->id() == canary.placement->deployment_id();
    const bool promoted = current && own->task_groups().at(group_.name()).promoted();
    if (current && !promoted && !state::finished(own->status())) return;
    if (promoted && !canary.finished()) {
      promote(each, canary, reason::not_needed);
    } else {
      out_.halt(canary, reason::canary_dropped);
    }
    each.canary = nullptr;
  }

  void empty(slot& each) {
    if (each.holder != nullptr) out_.halt(*each.holder, reason::not_needed);
    for (const auto* member : each.unreachable) out_.halt(*member, reason::not_needed);
    each.holder = nullptr;
  }

  // The deployment

  void find_rollout() {
    if (deployment_ == nullptr) return;
    if (out_.deployment && rolls_out(group_) && group_.count() > 0) begin_rollout();
    const auto found = deployment_->task_groups().find(group_.name());
    if (found == deployment_->task_groups().end()) return;
    if (deployment_->status() != pb::DEPLOYMENT_SUCCESSFUL) rollout_ = &found->second;
    if (rollout_ != nullptr && rollout_->base_revision() != 0) {
      base_ = view_.given.versions.at(rollout_->base_revision());
    }
  }

  void begin_rollout() {
    const auto& rules = group_.update();
    auto& entry = (*out_.deployment->mutable_task_groups())[group_.name()];
    entry.set_auto_revert(rules.auto_revert());
    entry.set_auto_promote(rules.auto_promote());
    entry.set_progress_deadline(rules.progress_deadline());
    entry.set_desired_total(group_.count());

    // Of the versions that still run, fall back on the latest stable one, or else the latest.
    std::pair<bool, std::uint64_t> base;
    for (const auto& [index, each] : slots_) {
      if (each.holder == nullptr || each.holder->finished()) continue;
      if (!view_.must_be_replaced(*each.holder)) continue;
      const auto revision = each.holder->placement->job_revision();
      base = std::max(base, {view_.given.versions.at(revision)->job().stable(), revision});
    }
    entry.set_base_revision(base.second);
    if (base.second != 0) entry.set_desired_canaries(rules.canary());
  }

  bool batch_job() const { return state::runs_once(view_.given.current->job().type()); }
  bool deploying() const { return rollout_ != nullptr && !state::finished(deployment_->status()); }
  bool advancing() const { return deployment_->status() == pb::DEPLOYMENT_RUNNING; }
  bool awaits_promotion() const {
    return rollout_ != nullptr && deployment::awaits_promotion(*rollout_);
  }
  // The new version is not to spread: it is unpromoted, paused or failed.
  bool held_back() const { return rollout_ != nullptr && (awaits_promotion() || !advancing()); }

  template <class Rules>
  void watch(pb::Placement& placement, const std::string& id, const Rules& rules) const {
    auto& added = *placement.mutable_health_watch();
    added.set_id(id);
    added.set_min_healthy_time(rules.min_healthy_time());
    added.set_deadline(to_nanos(later(view_.now, rules.healthy_deadline())));
    added.set_manual(rules.health_check() == "manual");
  }

  void enlist(pb::Placement& placement) {
    if (!deploying()) return;
    placement.set_deployment_id(deployment_->id());
    watch(placement, deployment_->id(), group_.update());
    ++unproven_;
  }

  // Openings

  int base_count() const { return state::find_group(base_->job(), group_.name())->count(); }

  bool falls_back(int index, const state::allocation* predecessor) {
    if (!held_back() || !base_) return false;
    if (predecessor == nullptr) return index < base_count();
    return view_.must_be_replaced(*predecessor);
  }

  opening& open(int index, pb::SlotRole role, const state::allocation* predecessor) {
    const bool fallback = role == pb::ROLE_HOLDER && falls_back(index, predecessor);
    const auto& version = fallback ? base_ : view_.given.current;
    auto& next = out_.batch_for(version, group_.name()).openings.emplace_back();
    next.draft = view_.draft(*version);
    next.draft.set_index(index);
    next.draft.set_role(role);
    next.predecessor = predecessor;
    if (!fallback) enlist(next.draft);
    if (predecessor != nullptr) inherit(next, *predecessor);
    return next;
  }

  void inherit(opening& next, const state::allocation& predecessor) const {
    const auto& before = *predecessor.placement;
    if (before.job_revision() == next.draft.job_revision()) {
      *next.draft.mutable_reschedules() = before.reschedules();
    }
    const bool leaving = predecessor.observed().eviction() != pb::EVICTION_NONE;
    if (leaving && !next.draft.has_health_watch() && group_.has_migrate()) {
      watch(next.draft, view_.given.eval_id, group_.migrate());
    }
    const auto& disk = group_.ephemeral_disk();
    if ((disk.sticky() || disk.migrate()) && !leaving) next.ask.preferred_node = before.node_id();
  }

  opening& follow(const state::allocation& member, pb::SlotRole role) {
    return open(member.placement->index(), role, &member);
  }

  opening& supplant(const state::allocation& member, pb::SlotRole role, const char* why) {
    auto& next = follow(member, role);
    next.fate = succession::stop;
    next.why = why;
    if (!member.finished()) next.ask.replaces = member.id();
    return next;
  }

  // Whom an empty slot's next holder follows: one that was meant to be replaced, or that left data.
  const state::allocation* predecessor_of(const slot& each) const {
    if (each.last == nullptr) return nullptr;
    const auto& placement = *each.last->placement;
    const bool displaced = each.last->status() == pb::CLIENT_LOST || placement.migrated() ||
                           placement.replace_requested() || !placement.preempted_by().empty();
    const auto& disk = group_.ephemeral_disk();
    return displaced || disk.sticky() || disk.migrate() ? each.last : nullptr;
  }

  void fill(int index, const slot& each) {
    if (each.holder == nullptr) {
      // Slots that the new version adds wait for its promotion.
      if (awaits_promotion() && index >= base_count()) return;
      open(index, pb::ROLE_HOLDER, predecessor_of(each));
      ++view_.counts.place;
      return;
    }
    const auto& holder = *each.holder;
    if (replace_if_gone(holder, pb::ROLE_HOLDER)) return;
    if (holder.finished() || holder.status() == pb::CLIENT_UNKNOWN) {
      ++view_.counts.ignore;
    } else if (view_.must_be_replaced(holder)) {
      return stale_.push_back(&holder);
    } else if (view_.keep(holder)) {
      return enlist(out_.amend(holder));
    }
    if (deploying() && holder.placement->deployment_id() == deployment_->id() && !healthy(holder)) {
      ++unproven_;
    }
  }

  // Replaces one that has ended or must leave its node. False if it keeps its place for now.
  bool replace_if_gone(const state::allocation& member, pb::SlotRole role) {
    const auto status = member.status();
    if (status == pb::CLIENT_LOST && !waited(member, duration(stop_on_client_after(group_)))) {
      return false;  // Its client may run it until then.
    }
    if (view_.vacate(member) || migrates(member, role)) {
      follow(member, role);
      if (out_.amend(member).migrated()) return true;
    } else if (status == pb::CLIENT_UNKNOWN && member.placement->lost_after() > 0) {
      auto& next = supplant(member, role, reason::lost);
      next.ask = {};
      if (role == pb::ROLE_HOLDER) next.fate = succession::set_aside;
    } else if (member.finished() && superseded(member)) {
      supplant(member, role, reason::ended);
    } else if (status != pb::CLIENT_FAILED || !reschedule(member, role)) {
      return false;
    }
    ++view_.counts.place;
    return true;
  }

  bool superseded(const state::allocation& member) {
    if (member.status() == pb::CLIENT_LOST) return false;
    if (batch_job()) return view_.outdated(member);
    return member.status() == pb::CLIENT_COMPLETE || (view_.outdated(member) && !held_back());
  }

  bool waited(const state::allocation& member, duration wait) {
    const auto due = later(from_nanos(member.observed().finished_at()), wait.count());
    if (wait == duration::zero() || view_.now >= due) return true;
    out_.delays.push_back({member.id(), due});
    return false;
  }

  bool reschedule(const state::allocation& member, pb::SlotRole role) {
    if (!member.placement->replace_requested()) {
      const auto delay = reschedule_delay(group_.reschedule(), member);
      if (!delay || !waited(member, *delay)) return false;
    }
    auto& next = supplant(member, role, reason::rescheduled);
    note_reschedule(group_.reschedule(), member, next.draft, view_.now);
    for (const auto& event : next.draft.reschedules()) {
      next.ask.avoided_nodes.push_back(event.prev_node_id());
    }
    return true;
  }

  bool take_migration() {
    if (!migrations_left_) {
      const auto in_service = std::ranges::count_if(
          slots_, [](const auto& entry) { return serving(entry.second.holder); });
      migrations_left_ = group_.migrate().max_parallel() - group_.count() + in_service;
    }
    return (*migrations_left_)-- > 0;
  }

  bool migrates(const state::allocation& member, pb::SlotRole role) {
    if (member.observed().eviction() != pb::EVICTION_PACED || member.finished() || batch_job()) {
      return false;
    }
    if (role == pb::ROLE_HOLDER && serving(&member) && !take_migration()) {
      out_.paced = true;
      return false;
    }
    view_.migrate(member);
    return true;
  }

  void place_canaries() {
    if (!deploying()) return;
    int missing = rollout_->desired_canaries();
    for (const auto& [index, each] : slots_) {
      if (each.canary == nullptr) continue;
      --missing;
      if (!replace_if_gone(*each.canary, pb::ROLE_CANARY)) ++view_.counts.ignore;
    }
    // A canary takes the index of an allocation that it will replace, while there are such.
    std::vector<int> indexes;
    for (const auto* holder : stale_) indexes.push_back(holder->placement->index());
    const int range = std::max(group_.count(), rollout_->desired_canaries());
    for (int index = 0; index < range; ++index) indexes.push_back(index);

    std::set<int> taken;
    for (const int index : indexes) {
      if (missing <= 0 || !advancing()) return;
      if (slots_[index].canary != nullptr || !taken.insert(index).second) continue;
      open(index, pb::ROLE_CANARY, nullptr);
      ++view_.counts.canary;
      --missing;
    }
  }

  void roll() {
    int budget = std::numeric_limits<int>::max();
    if (rollout_ != nullptr) budget = held_back() ? 0 : group_.update().max_parallel() - unproven_;
    for (const auto* holder : stale_) {
      if (budget-- > 0) {
        supplant(*holder, pb::ROLE_HOLDER, reason::updated);
        ++view_.counts.destructive;
      } else {
        ++view_.counts.ignore;
        out_.paced = out_.paced || !held_back();
      }
    }
  }

  group_view& view_;
  intent& out_;
  const pb::TaskGroup& group_;
  const pb::Deployment* deployment_;
  const pb::DeploymentGroup* rollout_ = nullptr;  // Null unless the rollout has yet to succeed.
  state::shared<pb::JobVersion> base_;
  std::map<int, slot> slots_;
  members stale_;     // Running holders that only a replacement can bring up to date.
  int unproven_ = 0;  // Slots that the deployment has taken and that are not yet healthy.
  std::optional<std::int64_t> migrations_left_;  // Counted only if one is asked for.
};

}  // namespace

void reconcile_counted(group_view& view, const members& all, const pb::Deployment* deployment) {
  reconciler(view, deployment).run(all);
}

}  // namespace troupe::evaluation
