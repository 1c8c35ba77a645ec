#include "actors/leader/tree.hpp"
#include "actors/runtime/supervise.hpp"
#include "actors/variables/logic.hpp"

namespace troupe::variables {
namespace {

class shell final : public runtime::shell<command> {
 public:
  explicit shell(leader::tree_ptr owner) : tree_(std::move(owner)) {}

  void start(runtime::context& self) override {
    registry_ = load(around(self, tree_->records.read()));
    turn(self, nullptr);
  }
  void receive(runtime::context& self, command& order) override { turn(self, &order); }
  void timer_fired(runtime::context& self) override { turn(self, nullptr); }

 private:
  situation around(runtime::context& self, const state::snapshot& stored) const {
    const auto& config = tree_->config;
    return {.stored = stored,
            .safe = *config.keys,
            .random = self.random(),
            .now = self.now(),
            .rotation_threshold = config.root_key_rotation_threshold,
            .gc_threshold = config.root_key_gc_threshold};
  }

  void turn(runtime::context& self, const command* order) {
    auto decided = decide(registry_, order, around(self, tree_->records.read()));
    tree_->commit(self, decided);
    appended(registry_, decided.change);
  }

  leader::tree_ptr tree_;
  registry registry_;
};

}  // namespace
}  // namespace troupe::variables

namespace troupe::leader {

directory_ptr<variables::command> supervise_variables(const tree_ptr& owner) {
  return runtime::supervise<variables::command>(
      owner->actors, owner->supervision_of("variables"),
      [owner] { return std::make_unique<variables::shell>(owner); });
}

}  // namespace troupe::leader
