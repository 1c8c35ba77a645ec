#include "actors/job/logic.hpp"

#include "actors/job/children.hpp"
#include "actors/job/deployments.hpp"
#include "actors/job/evaluations.hpp"
#include "actors/job/garbage.hpp"
#include "actors/job/versions.hpp"
#include "state/base/overloaded.hpp"
#include "state/encoded.hpp"

namespace troupe::job {
namespace {

// Takes in a record of this job's as it is stored.
void remember(job& self, const state::record& record) {
  std::visit(
      overloaded{
          [&](const state::shared<pb::JobHead>& head) { self.head = head; },
          [&](const state::shared<pb::JobVersion>& one) { self.versions[one->revision()] = one; },
          [&](const state::shared<pb::ScalingHistory>& history) { self.scaling = history; },
          [&](const state::shared<pb::Evaluation>& one) {
            auto& table =
                state::finished(one->status()) ? self.closed_evaluations : self.open_evaluations;
            table[one->id()] = one;
          },
          [&](const state::shared<pb::Deployment>& one) { self.deployments[one->id()] = one; },
          [&](const state::shared<pb::Placement>& one) {
            self.allocations[one->id()].placement = one;
          },
          [&](const state::shared<pb::Observation>& one) {
            self.allocations[one->id()].observation = one;
          },
          [](const auto&) {},
      },
      record);
}

const pb::JobHead* child_head(const job& self, const state::fact& fact) {
  const auto* head = std::get_if<state::shared<pb::JobHead>>(&fact.value);
  return head != nullptr && (*head)->id() != self.key.id ? head->get() : nullptr;
}

// The summary as the records have it. It differs if news was lost with the last actor's mailbox.
void recount(turn& now) {
  auto counted = now.head();
  for (auto& [group, summary] : *counted.mutable_summary()) {
    const auto queued = summary.queued();
    const auto collected = counted.collected().find(group);
    summary = collected == counted.collected().end() ? pb::GroupSummary() : collected->second;
    summary.set_queued(queued);
  }
  for (const auto& [id, member] : now.self.allocations) {
    now.tally(member, 1);
    if (member.finished() && !member.wanted()) now.expect_garbage(now.evaluation_threshold());
    if (member.placement->job_revision() < counted.first_revision()) continue;
    add_to((*counted.mutable_summary())[member.placement->task_group()], member.status(), 1);
  }
  if (!state::same(counted, *now.self.head)) {
    *now.edit_head().mutable_summary() = counted.summary();
  }
}

void take_observation(turn& now, const state::shared<pb::Observation>& observation) {
  const auto found = now.self.allocations.find(observation->id());
  if (found == now.self.allocations.end()) return;
  const auto& member = found->second;
  const auto before = member;
  now.observe(observation);
  if (const auto* why = cause_for(now, member, before.observed())) now.want_evaluation(why);
  const bool judged = (member.verdict() == nullptr) != (before.verdict() == nullptr);
  if (judged || member.finished()) now.self.review_due = true;
}

void take(turn& now, const runtime::news& heard) {
  for (const auto& fact : heard.facts) {
    if (const auto* head = child_head(now.self, fact)) {
      note_child(now, *head, fact.erased);
    } else if (const auto* seen = std::get_if<state::shared<pb::Observation>>(&fact.value)) {
      take_observation(now, *seen);
    } else {
      remember(now.self, fact.value);
    }
  }
}

void take(turn& now, command& order) {
  const auto answer = [&](outcome given) {
    now.out.answers.push_back({order.reply, std::move(given)});
  };
  std::visit(overloaded{
                 [&](submit& action) { answer(carry_out(now, action)); },
                 [&](stop& action) { answer(carry_out(now, action)); },
                 [&](steer& action) { take(now, std::move(action), order.reply); },
                 [&](auto& action) {
                   answer(now.exists()
                              ? carry_out(now, action)
                              : fail(fault::not_found, "job {:?} not found", now.self.key.id));
                 },
             },
             order.action);
}

void take(turn& now, const collect& order) {
  collect_garbage(now, order.force);
  now.out.answers.push_back({order.reply, runtime::receipt{}});
}

pb::JobStatus status_of(const turn& now) {
  const auto& self = now.self;
  if (now.is_parent() || now.head().type() == "system") {
    if (!now.stopped()) return pb::JOB_RUNNING;
  }
  if (self.unfinished_wanted > 0) return pb::JOB_RUNNING;
  if (!self.open_evaluations.empty()) return pb::JOB_PENDING;
  // Between losing an allocation and replacing it, a job has not died.
  return now.evaluates() ? now.head().status() : pb::JOB_DEAD;
}

bool has_work(const turn& now) {
  const auto& self = now.self;
  const bool standing = now.head().type() == "system" || now.head().periodic();
  return self.unfinished > 0 || !self.open_evaluations.empty() || now.evaluates() ||
         now.active_deployment() || self.children_pending + self.children_running > 0 ||
         (standing && !now.stopped());
}

void update_head(turn& now) {
  update_child_counts(now);
  if (const auto status = status_of(now); status != now.head().status()) {
    now.edit_head().set_status(status);
    now.edit_head().set_dead_since(status == pb::JOB_DEAD ? now.now() : 0);
  }
  if (const bool active = has_work(now); active != now.head().active()) {
    now.edit_head().set_active(active);
  }
  if (const auto expiry = job_expiry(now)) now.expect_garbage(*expiry - now.world.now);
  now.write_head();
}

// Ends every decision, so that a restart needs no code of its own.
void conclude(turn& now) {
  if (now.stored()) {
    advance_schedule(now);
    advance_reviews(now);
    advance_evaluations(now);
    update_head(now);
  }
  // A parent stays while it has children, so that it need not read them all again.
  now.out.finished = !now.stored() || (!now.head().active() && now.self.children.empty());
}

template <class Action>
step take_turn(job& self, const setting& world, Action act) {
  step out;
  turn now(self, world, out);
  act(now);
  conclude(now);
  return out;
}

}  // namespace

step load(job& self, const std::vector<state::fact>& stored, const setting& world) {
  return take_turn(self, world, [&](turn& now) {
    for (const auto& fact : stored) {
      if (child_head(self, fact) == nullptr) remember(self, fact.value);
    }
    for (const auto& fact : stored) {
      if (const auto* head = child_head(self, fact)) note_child(now, *head, false);
    }
    if (!now.stored()) return;
    recount(now);
    if (!now.head().active()) return;
    self.review_due = true;
    if (!now.is_parent() || self.unfinished_wanted > 0) now.want_evaluation(cause::recovery);
  });
}

step decide(job& self, message event, const setting& world) {
  return take_turn(self, world,
                   [&](turn& now) { std::visit([&](auto& each) { take(now, each); }, event); });
}

step decide(job& self, const grants_expired& event, const setting& world) {
  return take_turn(self, world, [&](turn& now) { take(now, event); });
}

step settle(job& self, const setting& world) {
  return take_turn(self, world, [](turn&) {});
}

}  // namespace troupe::job
