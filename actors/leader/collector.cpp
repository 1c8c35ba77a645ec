// Wakes what no message would: every entity with work under a new leader, and jobs whose garbage
// has fallen due.
#include "actors/leader/tree.hpp"
#include "actors/runtime/supervise.hpp"

namespace troupe::leader {
namespace {

using namespace std::chrono_literals;

constexpr duration sweep_interval = 1s;
// A new leader wakes jobs in batches, so that requests are served in between.
constexpr std::size_t wakes_per_batch = 200;
constexpr duration batch_interval = 10ms;

class collector_shell final : public runtime::shell<std::monostate> {
 public:
  explicit collector_shell(tree_ptr owner) : tree_(std::move(owner)) {}

  void start(runtime::context& self) override {
    const auto stored = tree_->records.read();
    stored.scan<pb::Node>({}, [&](const auto& row) {
      tree_->nodes->wake(row.parse()->id());
      return true;
    });
    asleep_ = stored.active_jobs();
    wake_some(self, stored);
  }

  void receive(runtime::context& /*self*/, std::monostate& /*message*/) override {}

  void timer_fired(runtime::context& self) override {
    const auto stored = tree_->records.read();
    if (asleep_.empty() && !tree_->log.saturated()) {
      for (const auto& key : stored.jobs_due(self.now())) {
        tree_->jobs->send(job::key_of(key), job::collect{});
      }
    }
    wake_some(self, stored);
  }

 private:
  void wake_some(runtime::context& self, const state::snapshot& stored) {
    for (std::size_t i = 0; i < wakes_per_batch && !asleep_.empty(); ++i, asleep_.pop_back()) {
      const auto& key = asleep_.back();
      tree_->jobs->wake(job::key_of(key));
      // A parent that was at rest may have missed that its child came back to life.
      const auto head = stored.find<pb::JobHead>(key);
      if (head && !head->parent_id().empty()) {
        tree_->jobs->wake(job::key_of({key.space, head->parent_id()}));
      }
    }
    self.wake_at(self.now() + (asleep_.empty() ? sweep_interval : batch_interval));
  }

  tree_ptr tree_;
  std::vector<state::job_key> asleep_;
};

}  // namespace

directory_ptr<std::monostate> supervise_collector(const tree_ptr& owner) {
  return runtime::supervise<std::monostate>(
      owner->actors, owner->supervision_of("collector"),
      [owner] { return std::make_unique<collector_shell>(owner); });
}

}  // namespace troupe::leader
