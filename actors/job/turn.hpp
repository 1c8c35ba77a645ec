// One decision of a job, and the bookkeeping that every part of it shares.
#pragma once

#include <optional>
#include <string>

#include "actors/job/logic.hpp"

namespace troupe::job {

using outcome = result<runtime::receipt>;

// Evaluation.TriggeredBy.
namespace cause {
inline constexpr auto registered = "job-register";
inline constexpr auto deregistered = "job-deregister";
inline constexpr auto periodic = "periodic-job";
inline constexpr auto scaled = "job-scaling";
inline constexpr auto node_update = "node-update";
inline constexpr auto node_drain = "node-drain";
inline constexpr auto allocation_stop = "alloc-stop";
inline constexpr auto allocation_failure = "alloc-failure";
inline constexpr auto preemption = "preemption";
inline constexpr auto deployment = "deployment-watcher";
inline constexpr auto rolling_update = "rolling-update";
inline constexpr auto queued = "queued-allocs";
inline constexpr auto follow_up = "failed-follow-up";
inline constexpr auto recovery = "recovery";
}  // namespace cause

class turn {
 public:
  turn(job& self, const setting& world, step& out) : self(self), world(world), out(out) {}

  // Whether there is a head, and whether users can see it.
  bool stored() const { return draft_ || self.head; }
  bool exists() const { return stored() && !head().purged(); }
  bool stopped() const { return head().stop() || head().purged(); }
  // Periodic and parameterized jobs run nothing themselves.
  bool is_parent() const { return head().periodic() || head().parameterized(); }
  bool evaluates() const { return self.evaluating || self.evaluation_cause != nullptr; }
  std::int64_t now() const { return to_nanos(world.now); }

  const pb::JobHead& head() const;
  // The head is copied on the first call, and put by write_head().
  pb::JobHead& edit_head();
  void write_head();
  void erase_head();

  const state::shared<pb::JobVersion>& current() const {
    return self.versions.at(head().revision());
  }
  state::shared<pb::Deployment> latest_deployment() const;
  state::shared<pb::Deployment> active_deployment() const;

  // Every change to an allocation goes through these, which keep the counts.
  void put(pb::Placement placement);
  void observe(const state::shared<pb::Observation>& observation);
  void tally(const state::allocation& member, int sign);

  pb::Evaluation draft_evaluation(const char* why) const;
  void put(pb::Evaluation evaluation);
  // Stores a pending evaluation, whose ID a caller can be given.
  std::string add_evaluation(const char* why, int priority = 0);
  // Asks for an evaluation that is stored only if it turns out to do something.
  void want_evaluation(const char* why);

  void put(pb::Deployment deployment);

  // Something has finished that can be collected after `threshold`.
  void expect_garbage(duration threshold);
  duration evaluation_threshold() const;

  job& self;
  const setting& world;
  step& out;
  std::shared_ptr<void> pass;  // Of an admission. It is given back unless an evaluation begins.

 private:
  std::optional<pb::JobHead> draft_;
};

// The count of a summary that an allocation in this status belongs to.
void add_to(pb::GroupSummary& summary, pb::ClientStatus status, int amount);

}  // namespace troupe::job
