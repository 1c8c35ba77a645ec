#include "actors/evaluation/logic.hpp"
#include "actors/leader/tree.hpp"
#include "actors/runtime/supervise.hpp"

namespace troupe::evaluation {
namespace {

// An answer is lost if the job or the placer restarts, so a wait is checked this often.
constexpr duration recheck = std::chrono::milliseconds(500);

class shell final : public runtime::shell<message> {
 public:
  explicit shell(leader::tree_ptr owner) : tree_(std::move(owner)) {}

  // The first message is `begin`, unless this is a restart. Then the timer tells the job, which
  // briefs a new attempt from its records.
  void start(runtime::context& self) override { self.wake_at(self.now() + recheck); }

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
    if (!decided.finished) return self.wake_at(self.now() + recheck);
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
    self.wake_at(self.now() + recheck);
  }

  runtime::standing glance() const override {
    if (!evaluation_.task) return {"finished"};
    if (asked_in_epoch_) return {"placing", "the placer"};
    return {"planned", "its job to commit"};
  }

 private:
  leader::tree_ptr tree_;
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
