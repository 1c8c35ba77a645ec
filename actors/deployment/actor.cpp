#include "actors/deployment/logic.hpp"
#include "actors/leader/tree.hpp"
#include "actors/runtime/supervise.hpp"

namespace troupe::deployment {
namespace {

class shell final : public runtime::shell<message> {
 public:
  explicit shell(leader::tree_ptr owner) : tree_(std::move(owner)) {}

  // Its record is not stored yet if it is new, and a review is then on its way.
  void start(runtime::context& self) override {
    const auto record = tree_->records.read().find_by_id<pb::Deployment>(self.key());
    if (!record || state::finished(record->status())) return self.retire();
    job_ = job::key_of(state::job_of(*record));
    timer_fired(self);
  }

  void receive(runtime::context& self, message& event) override {
    const auto* shown = std::get_if<review>(&event);
    if (shown == nullptr) return self.retire();
    job_ = job::key_of(state::job_of(*shown->record));
    auto decided = decide(*shown, self.now());
    tree_->jobs->send(job_, std::move(decided.given));
    self.wake_at(decided.wake_at);
  }

  void timer_fired(runtime::context& self) override {
    tree_->jobs->send(job_, job::review_wanted{self.key()});
  }

 private:
  leader::tree_ptr tree_;
  std::string job_;
};

}  // namespace
}  // namespace troupe::deployment

namespace troupe::leader {

directory_ptr<deployment::message> supervise_deployments(const tree_ptr& owner) {
  return runtime::supervise<deployment::message>(
      owner->actors, owner->supervision_of("deployment"),
      [owner] { return std::make_unique<deployment::shell>(owner); });
}

}  // namespace troupe::leader
