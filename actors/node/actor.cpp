#include "actors/leader/tree.hpp"
#include "actors/node/logic.hpp"
#include "actors/runtime/clock_watch.hpp"
#include "actors/runtime/supervise.hpp"
#include "actors/runtime/words.hpp"

namespace troupe::node {
namespace {

class shell final : public runtime::shell<message> {
 public:
  explicit shell(leader::tree_ptr owner) : tree_(std::move(owner)) {}

  void start(runtime::context& self) override {
    const auto& config = tree_->config;
    // Clients need time to find a new leader.
    const auto patience = std::max(config.min_heartbeat_ttl + config.heartbeat_grace,
                                   tree_->elected_at + config.failover_heartbeat_ttl - now());
    node_.id = self.key();
    const auto own = tree_->nodes->find(node_.id);
    const bool restarted = own && own->restarts > 0;
    step decided;
    {
      const auto stored = tree_->records.read();
      loaded_index_ = stored.index();
      decided = load(node_, stored.find_by_id<pb::Node>(node_.id), stored.allocations_on(node_.id),
                     patience, restarted, config, now());
    }
    perform(self, std::move(decided));
  }

  void receive(runtime::context& self, message& event) override {
    if (leader::already_loaded(event, loaded_index_)) event = runtime::news{};
    perform(self, decide(node_, event, tree_->config, now()));
  }

  void timer_fired(runtime::context& self) override {
    perform(self, check_deadlines(node_, tree_->config, now()));
  }

  runtime::standing glance() const override {
    if (!node_.record) return {"gone"};
    const auto& record = *node_.record;
    const auto* status = runtime::word_for(record.status());
    const instant changed(std::chrono::seconds(record.status_updated_at()));
    if (record.status() == pb::NODE_INITIALIZING) return {status, "its client's report", changed};
    if (record.status() == pb::NODE_DISCONNECTED) return {status, "a heartbeat", changed};
    if (record.status() == pb::NODE_DOWN) return {status};
    if (record.drain()) {
      return {"draining", "its allocations to leave",
              from_nanos(record.drain_strategy().started_at())};
    }
    return {state::takes_work(record) ? status : "ineligible"};
  }

 private:
  instant now() {
    const auto seen = clock_.read(tree_->actors);
    node_.silent_at += seen.step;
    return seen.now;
  }

  void perform(runtime::context& self, step decided) {
    tree_->commit(self, decided);
    for (auto& [id, word] : decided.notices) tree_->allocations->send(id, std::move(word));
    if (decided.welcome) decided.welcome->first(std::move(decided.welcome->second));
  }

  leader::tree_ptr tree_;
  node node_;
  runtime::clock_watch clock_;
  std::uint64_t loaded_index_ = 0;
};

}  // namespace
}  // namespace troupe::node

namespace troupe::leader {

directory_ptr<node::message> supervise_nodes(const tree_ptr& owner) {
  return runtime::supervise<node::message>(owner->actors, owner->supervision_of("node"), [owner] {
    return std::make_unique<node::shell>(owner);
  });
}

}  // namespace troupe::leader
