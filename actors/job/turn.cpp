#include "actors/job/turn.hpp"

namespace troupe::job {
namespace {

state::shared<pb::JobVersion> version_of(const job& self, const pb::JobHead& head) {
  const auto found = self.versions.find(head.revision());
  return found == self.versions.end() ? nullptr : found->second;
}

}  // namespace

void add_to(pb::GroupSummary& summary, pb::ClientStatus status, int amount) {
  switch (status) {
    case pb::CLIENT_RUNNING:
      return summary.set_running(summary.running() + amount);
    case pb::CLIENT_COMPLETE:
      return summary.set_complete(summary.complete() + amount);
    case pb::CLIENT_FAILED:
      return summary.set_failed(summary.failed() + amount);
    case pb::CLIENT_LOST:
      return summary.set_lost(summary.lost() + amount);
    case pb::CLIENT_UNKNOWN:
      return summary.set_unknown(summary.unknown() + amount);
    default:
      return summary.set_starting(summary.starting() + amount);
  }
}

const pb::JobHead& turn::head() const {
  if (draft_) return *draft_;
  return self.head ? *self.head : pb::JobHead::default_instance();
}

pb::JobHead& turn::edit_head() {
  if (!draft_) draft_ = pb::JobHead(head());
  return *draft_;
}

void turn::write_head() {
  if (!draft_) return;
  const auto version = version_of(self, *draft_);
  self.head = out.change.replace(self.head, std::move(*draft_), version);
  draft_.reset();
}

void turn::erase_head() {
  draft_.reset();
  const auto head = std::exchange(self.head, nullptr);
  out.change.erase(head, version_of(self, *head));
}

state::shared<pb::Deployment> turn::latest_deployment() const {
  const auto found = self.deployments.find(head().latest_deployment_id());
  return found == self.deployments.end() ? nullptr : found->second;
}

state::shared<pb::Deployment> turn::active_deployment() const {
  auto latest = latest_deployment();
  return latest && !state::finished(latest->status()) ? latest : nullptr;
}

void turn::tally(const state::allocation& member, int sign) {
  const auto& placement = *member.placement;
  if (!placement.deployment_id().empty() &&
      placement.deployment_id() == head().latest_deployment_id()) {
    self.progress[placement.task_group()].count(member, sign);
  }
  if (member.finished()) return;
  self.unfinished += sign;
  if (member.wanted()) self.unfinished_wanted += sign;
}

void turn::put(pb::Placement placement) {
  placement.set_modify_time(now());
  auto& member = self.allocations[placement.id()];
  if (member.placement) {
    tally(member, -1);
  } else {
    add_to((*edit_head().mutable_summary())[placement.task_group()], pb::CLIENT_PENDING, 1);
  }
  member.placement = out.change.replace(member.placement, std::move(placement), member.observation);
  tally(member, 1);
  if (member.finished() && !member.wanted()) expect_garbage(evaluation_threshold());
}

void turn::observe(const state::shared<pb::Observation>& observation) {
  auto& member = self.allocations.at(observation->id());
  const auto before = member.status();
  tally(member, -1);
  member.observation = observation;
  tally(member, 1);
  if (before == member.status()) return;
  if (member.placement->job_revision() >= head().first_revision()) {
    auto& summary = (*edit_head().mutable_summary())[member.placement->task_group()];
    add_to(summary, before, -1);
    add_to(summary, member.status(), 1);
  }
  if (member.finished() && !member.wanted()) expect_garbage(evaluation_threshold());
}

pb::Evaluation turn::draft_evaluation(const char* why) const {
  pb::Evaluation record;
  record.set_id(world.random.uuid());
  record.set_namespace_(self.key.space);
  record.set_job_id(self.key.id);
  record.set_job_revision(head().revision());
  record.set_job_modify_index(head().job_modify_index());
  record.set_priority(head().priority());
  record.set_type(head().type());
  record.set_triggered_by(why);
  record.set_create_time(now());
  return record;
}

void turn::put(pb::Evaluation evaluation) {
  evaluation.set_modify_time(now());
  const auto open = self.open_evaluations.find(evaluation.id());
  const auto kept = out.change.replace<pb::Evaluation>(
      open == self.open_evaluations.end() ? nullptr : open->second, std::move(evaluation));
  if (!state::finished(kept->status())) {
    self.open_evaluations[kept->id()] = kept;
    return;
  }
  self.open_evaluations.erase(kept->id());
  self.closed_evaluations[kept->id()] = kept;
  expect_garbage(evaluation_threshold());
}

std::string turn::add_evaluation(const char* why, int priority) {
  auto record = draft_evaluation(why);
  if (priority != 0) record.set_priority(priority);
  auto id = record.id();
  put(std::move(record));
  return id;
}

void turn::want_evaluation(const char* why) {
  if (self.evaluation_cause == nullptr) self.evaluation_cause = why;
}

void turn::put(pb::Deployment deployment) {
  deployment.set_modify_time(now());
  auto& kept = self.deployments[deployment.id()];
  kept = out.change.replace(kept, std::move(deployment));
  if (!state::finished(kept->status())) return;
  out.to_deployments.emplace_back(kept->id(), deployment::dismiss{});
  expect_garbage(world.config.deployment_gc_threshold);
}

void turn::expect_garbage(duration threshold) {
  const auto due = to_nanos(later(world.now, threshold.count()));
  if (head().collect_at() == 0 || due < head().collect_at()) edit_head().set_collect_at(due);
}

duration turn::evaluation_threshold() const {
  return state::runs_once(head().type()) ? world.config.batch_eval_gc_threshold
                                         : world.config.eval_gc_threshold;
}

}  // namespace troupe::job
