#include "actors/evaluation/logic.hpp"
#include "actors/leader/tree.hpp"
#include "actors/runtime/supervise.hpp"

namespace troupe::evaluation {
namespace {

// An answer is lost if the job or the placer restarts, so a wait is checked. Ever less often, or
// the checks would add to the backlog that made it long.
constexpr duration first_patience = std::chrono::milliseconds(500);
constexpr duration longest_patience = std::chrono::seconds(8);

class shell final : public runtime::shell<message> {
 public:
  explicit shell(leader::tree_ptr owner) : tree_(std::move(owner)) {}

  // The first message is `begin`, unless this is a restart. Then the timer tells the job, which
  // briefs a new attempt from its records.
  void start(runtime::context& self) override { watch(self); }

  void receive(runtime::context& self, message& event) override {
    auto decided = decide(evaluation_, self.key(), std::move(event), self.now(), self.random());
    if (decided.to_placer) {
      asked_in_epoch_ = tree_->placer_epoch();
      tree_->placer->send(leader::only, std::move(*decided.to_placer));
    }
    if (decided.to_job) {
      asked_in_epoch_.reset();
      tree_->jobs->send(job_key_of(self.key()), std::move(*decided.to_job));
    }
    if (decided.preview) evaluation_.task.value().reply(std::move(*decided.preview));
    if (!decided.finished) return self.wake_at(recheck_at_);
    evaluation_ = {};
    self.retire();
  }

  void timer_fired(runtime::context& self) override {
    const bool unanswerable = asked_in_epoch_ && *asked_in_epoch_ != tree_->placer_epoch();
    const bool broken = !evaluation_.task || unanswerable;
    // The job keeps no track of previews.
    if (broken || !evaluation_.task->preview) {
      tree_->jobs->send(job_key_of(self.key()), job::evaluation_waiting{self.key(), broken});
    }
    watch(self);
  }

  runtime::standing glance() const override {
    if (!evaluation_.task) return {"finished"};
    if (asked_in_epoch_) return {"placing", "the placer"};
    return {"planned", "its job to commit"};
  }

 private:
  void watch(runtime::context& self) {
    recheck_at_ = self.now() + patience_;
    patience_ = std::min(2 * patience_, longest_patience);
    self.wake_at(recheck_at_);
  }

  leader::tree_ptr tree_;
  duration patience_ = first_patience;
  instant recheck_at_;
  evaluation evaluation_;
  std::optional<std::uint64_t> asked_in_epoch_;
};

}  // namespace
}  // namespace troupe::evaluation

namespace troupe::leader {

directory_ptr<evaluation::message> supervise_evaluations(const tree_ptr& owner) {
  return runtime::supervise<evaluation::message>(
      owner->actors, owner->supervision_of("evaluation"),
      [owner] { return std::make_unique<evaluation::shell>(owner); });
}

}  // namespace troupe::leader
