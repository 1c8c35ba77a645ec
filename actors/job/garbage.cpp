#include "actors/job/garbage.hpp"

#include <algorithm>
#include <set>

#include "actors/job/versions.hpp"

namespace troupe::job {
namespace {

// How soon to look again at a record that is due, but that work in progress still needs.
constexpr duration recheck = std::chrono::seconds(30);

void erase(turn& now, const state::allocation& member) {
  now.out.change.erase(member.placement);
  if (member.observation) now.out.change.erase(member.observation);
}

void erase_job(turn& now) {
  auto& self = now.self;
  for (const auto& [id, member] : self.allocations) erase(now, member);
  for (const auto& [id, record] : self.closed_evaluations) now.out.change.erase(record);
  for (const auto& [id, record] : self.deployments) now.out.change.erase(record);
  for (const auto& [revision, version] : self.versions) erase_version(now, version);
  if (self.scaling) now.out.change.erase(self.scaling);
  now.erase_head();
  job emptied{.key = self.key};
  for (const auto& [id, each] : self.children) emptied.children[id];
  self = std::move(emptied);
}

class sweep {
 public:
  sweep(turn& now, bool force) : now_(now), self_(now.self), force_(force) {}

  void run() {
    const auto records_before = now_.out.change.facts().size();
    sweep_allocations();
    std::set<std::string> referred;
    for (const auto& [id, member] : self_.allocations) {
      const auto& placement = *member.placement;
      referred.insert(
          {placement.eval_id(), placement.deployment_id(), placement.followup_eval_id()});
    }
    for (const auto& [id, record] : self_.open_evaluations)
      referred.insert(record->previous_eval());
    // A failed deployment is what keeps its version from spreading.
    const auto latest = now_.latest_deployment();
    if (latest && latest->job_revision() == now_.head().revision() &&
        latest->status() != pb::DEPLOYMENT_SUCCESSFUL) {
      referred.insert(latest->id());
    }
    sweep_records(self_.closed_evaluations, referred, now_.evaluation_threshold());
    sweep_records(self_.deployments, referred, now_.world.config.deployment_gc_threshold);
    trim_versions(now_);

    const auto next = next_ == instant::max() ? 0 : to_nanos(next_);
    // Readers learn of erased records by the head's index.
    if (next != now_.head().collect_at() || now_.out.change.facts().size() != records_before) {
      now_.edit_head().set_collect_at(next);
    }
  }

  bool due(instant time) {
    if (force_ || time <= now_.world.now) return true;
    look_again(time);
    return false;
  }

 private:
  void look_again(instant time) { next_ = std::min(next_, time); }

  // Whether a successor, present or to come, may still take its place or its data.
  bool awaited(const pb::Placement& placement) const {
    if (self_.evaluating || self_.evaluation_cause != nullptr) return true;
    const auto active = now_.active_deployment();
    if (active && active->id() == placement.deployment_id()) return true;
    if (placement.next_allocation().empty()) {
      const auto summary = now_.head().summary().find(placement.task_group());
      return summary != now_.head().summary().end() && summary->second.queued() > 0;
    }
    const auto next = self_.allocations.find(placement.next_allocation());
    return next != self_.allocations.end() && next->second.status() == pb::CLIENT_PENDING;
  }

  // One that is still desired to run is its slot's memory of having completed or failed.
  void sweep_allocations() {
    const auto threshold = now_.evaluation_threshold().count();
    std::erase_if(self_.allocations, [&](const auto& entry) {
      const state::allocation& member = entry.second;
      if (member.wanted() || !member.finished()) return false;
      if (!due(later(from_nanos(member.observed().finished_at()), threshold))) return false;
      if (awaited(*member.placement)) {
        look_again(now_.world.now + std::min(recheck, duration(threshold)));
        return false;
      }
      if (member.placement->job_revision() >= now_.head().first_revision()) {
        auto& totals = *now_.edit_head().mutable_collected();
        add_to(totals[member.placement->task_group()], member.status(), 1);
      }
      erase(now_, member);
      return true;
    });
  }

  template <class Record>
  void sweep_records(by_id<Record>& records, const std::set<std::string>& referred,
                     duration threshold) {
    std::erase_if(records, [&](const auto& entry) {
      const auto& [id, record] = entry;
      if (!state::finished(record->status()) || referred.contains(id)) return false;
      if (!due(later(from_nanos(record->modify_time()), threshold.count()))) return false;
      now_.out.change.erase(record);
      return true;
    });
  }

  turn& now_;
  job& self_;
  bool force_;
  instant next_ = instant::max();
};

}  // namespace

std::optional<instant> job_expiry(const turn& now) {
  const auto& head = now.head();
  // A service that died without being stopped stays, for its operator to see.
  const bool for_good = now.stopped() || (state::runs_once(head.type()) && !now.is_parent());
  const auto& self = now.self;
  const bool at_rest = self.unfinished == 0 && self.open_evaluations.empty() && !now.evaluates();
  if (head.status() != pb::JOB_DEAD || !for_good || !at_rest) return std::nullopt;
  return later(from_nanos(head.dead_since()), now.world.config.job_gc_threshold.count());
}

void collect_garbage(turn& now, bool force) {
  if (!now.stored()) return;
  sweep pass(now, force);
  if (const auto expiry = job_expiry(now); expiry && pass.due(*expiry)) return erase_job(now);
  pass.run();
}

}  // namespace troupe::job
