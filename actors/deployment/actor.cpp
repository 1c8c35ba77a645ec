#include "actors/deployment/logic.hpp"
#include "actors/leader/tree.hpp"
#include "actors/runtime/supervise.hpp"
#include "actors/runtime/words.hpp"

namespace troupe::deployment {
namespace {

runtime::standing standing_of(const pb::Deployment& record) {
  const auto* status = runtime::word_for(record.status());
  if (state::finished(record.status())) return {status};
  if (record.status() == pb::DEPLOYMENT_PAUSED) return {status, "an operator to resume it"};
  bool has_canaries = false;
  for (const auto& [name, group] : record.task_groups()) {
    if (!awaits_promotion(group)) continue;
    if (group.healthy_allocs() < group.desired_canaries()) return {status, "healthy canaries"};
    has_canaries = true;
  }
  return {status, has_canaries ? "promotion" : "healthy allocations"};
}

class shell final : public runtime::shell<message> {
 public:
  explicit shell(leader::tree_ptr owner) : tree_(std::move(owner)) {}

  // A review tells it all. It reads the store only if it starts without one, as after a failure.
  void start(runtime::context& /*self*/) override {}

  void caught_up(runtime::context& self) override {
    if (std::exchange(informed_, true)) return;
    const auto record = tree_->records.read().find_by_id<pb::Deployment>(self.key());
    if (!record || state::finished(record->status())) return self.retire();
    job_ = job::key_of(state::job_of(*record));
    timer_fired(self);
  }

  void receive(runtime::context& self, message& event) override {
    informed_ = true;
    const auto* shown = std::get_if<review>(&event);
    if (shown == nullptr) {
      standing_ = {"finished"};
      return self.retire();
    }
    job_ = job::key_of(state::job_of(*shown->record));
    auto decided = decide(*shown, self.now());
    standing_ = standing_of(decided.given.next ? *decided.given.next : *shown->record);
    tree_->jobs->send(job_, std::move(decided.given));
    self.wake_at(decided.wake_at);
  }

  void timer_fired(runtime::context& self) override {
    if (informed_) tree_->jobs->send(job_, job::review_wanted{self.key()});
  }

  runtime::standing glance() const override { return standing_; }

 private:
  leader::tree_ptr tree_;
  bool informed_ = false;
  std::string job_;
  runtime::standing standing_{"loading"};
};

}  // namespace
}  // namespace troupe::deployment

namespace troupe::leader {

directory_ptr<deployment::message> supervise_deployments(const tree_ptr& owner) {
  return runtime::supervise<deployment::message>(
      owner->actors, owner->supervision_of("deployment"),
      [owner] { return std::make_unique<deployment::shell>(owner); },
      runtime::when_idle::hibernate);
}

}  // namespace troupe::leader
