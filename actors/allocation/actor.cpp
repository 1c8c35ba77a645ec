#include "actors/allocation/logic.hpp"
#include "actors/leader/tree.hpp"
#include "actors/runtime/supervise.hpp"
#include "actors/runtime/words.hpp"

namespace troupe::allocation {
namespace {

// This is routed before anything else can be committed. So an actor that hears it first has had no
// forerunner that wrote anything, and has missed no notice.
bool announces_creation(const message& event) {
  const auto* heard = std::get_if<runtime::news>(&event);
  return heard != nullptr && heard->index != 0 && !heard->facts.front().replaced;
}

class shell final : public runtime::shell<message> {
 public:
  explicit shell(leader::tree_ptr owner) : tree_(std::move(owner)) {}

  // Whether it must read the store depends on its first message.
  void start(runtime::context& /*self*/) override {}

  void caught_up(runtime::context& self) override {
    if (!loaded_index_) load(self);
  }

  void receive(runtime::context& self, message& event) override {
    if (!loaded_index_ && announces_creation(event)) loaded_index_ = 0;
    if (leader::already_loaded(event, loaded_index_ ? *loaded_index_ : load(self))) {
      share_records(allocation_, std::get<runtime::news>(event));
      return timer_fired(self);
    }
    auto decided = decide(allocation_, std::move(event), self.now());
    tree_->commit(self, decided);
  }

  void timer_fired(runtime::context& self) override {
    auto decided = settle(allocation_, self.now());
    tree_->commit(self, decided);
  }

  runtime::standing glance() const override {
    const auto& records = allocation_.records;
    if (!records.placement) return {"gone"};
    const auto& placement = *records.placement;
    const auto* status = runtime::word_for(records.status());
    if (records.finished()) return {status};
    if (records.status() == pb::CLIENT_UNKNOWN) {
      return {status, "its node to return", from_nanos(records.observed().unknown_since())};
    }
    if (!records.wanted()) return {"stopping", "its tasks to end"};
    if (records.status() == pb::CLIENT_PENDING) {
      return {status, "its tasks to start", from_nanos(placement.create_time())};
    }
    const bool unjudged = placement.has_health_watch() && records.verdict() == nullptr;
    return {status, unjudged ? "a health verdict" : nullptr};
  }

 private:
  std::uint64_t load(runtime::context& self) {
    auto& records = allocation_.records;
    {
      const auto stored = tree_->records.read();
      loaded_index_ = stored.index();
      if (auto placement = stored.find_by_id<pb::Placement>(self.key())) {
        records = stored.with_observation(std::move(placement));
      }
    }
    if (records.placement && !records.finished()) {
      tree_->nodes->send(records.placement->node_id(), node::notice_wanted{self.key()});
    }
    timer_fired(self);
    return loaded_index_.value();
  }

  leader::tree_ptr tree_;
  allocation allocation_;
  std::optional<std::uint64_t> loaded_index_;
};

}  // namespace
}  // namespace troupe::allocation

namespace troupe::leader {

directory_ptr<allocation::message> supervise_allocations(const tree_ptr& owner) {
  return runtime::supervise<allocation::message>(
      owner->actors, owner->supervision_of("allocation"),
      [owner] { return std::make_unique<allocation::shell>(owner); },
      runtime::when_idle::hibernate);
}

}  // namespace troupe::leader
