#include "actors/leader/tree.hpp"
#include "actors/registry/logic.hpp"
#include "actors/runtime/supervise.hpp"
#include "state/encoded.hpp"

namespace troupe::registry {
namespace {

class shell final : public runtime::shell<message> {
 public:
  explicit shell(leader::tree_ptr owner) : tree_(std::move(owner)) {}

  void start(runtime::context& self) override {
    std::set<std::string> named;
    {
      const auto stored = tree_->records.read();
      registry_.scheduler = stored.scheduler_config();
      stored.scan<pb::NodePool>({}, [&](const auto& row) {
        const auto pool = row.parse();
        registry_.pools[pool->name()] = pool;
        return true;
      });
      pb::Node node;
      stored.scan<pb::Node>({}, [&](const auto& row) {
        state::parse_only(row.bytes, {pb::Node::kNodePoolFieldNumber}, node);
        named.insert(node.node_pool());
        return true;
      });
    }
    auto decided = establish(registry_, named, tree_->config.default_scheduler_config);
    tree_->commit(self, decided);
  }

  void receive(runtime::context& self, message& event) override {
    auto decided = decide(registry_, event);
    tree_->commit(self, decided);
  }

  void timer_fired(runtime::context& /*self*/) override {}

 private:
  leader::tree_ptr tree_;
  registry registry_;
};

}  // namespace
}  // namespace troupe::registry

namespace troupe::leader {

directory_ptr<registry::message> supervise_registry(const tree_ptr& owner) {
  return runtime::supervise<registry::message>(
      owner->actors, owner->supervision_of("registry"),
      [owner] { return std::make_unique<registry::shell>(owner); });
}

}  // namespace troupe::leader
