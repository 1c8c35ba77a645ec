#include "actors/leader/tree.hpp"
#include "actors/runtime/supervise.hpp"
#include "actors/vault/logic.hpp"

namespace troupe::vault {
namespace {

class shell final : public runtime::shell<message> {
 public:
  explicit shell(leader::tree_ptr owner) : tree_(std::move(owner)) {}

  void start(runtime::context& self) override {
    issuer_ = load(tree_->records.read());
    turn(self, nullptr);
  }
  void receive(runtime::context& self, message& event) override { turn(self, &event); }
  void timer_fired(runtime::context& self) override { turn(self, nullptr); }

 private:
  void turn(runtime::context& self, const message* event) {
    const auto& configured = *tree_->config.vault;
    auto decided = decide(issuer_, event, configured, tree_->records.read(), self.now());
    tree_->commit(self, decided);
    // Never cancelled: the next actor revokes a token that was made for this one.
    for (auto& each : decided.calls) {
      configured.peer->send(
          std::move(each.request), {},
          [to = tree_->vault_tokens, kind = each.kind, subject = std::move(each.subject)](
              auto reply) { to->send(leader::only, answered{kind, subject, std::move(reply)}); });
    }
  }

  leader::tree_ptr tree_;
  issuer issuer_;
};

}  // namespace
}  // namespace troupe::vault

namespace troupe::leader {

directory_ptr<vault::message> supervise_vault_tokens(const tree_ptr& owner) {
  return runtime::supervise<vault::message>(
      owner->actors, owner->supervision_of("vault-issuer"),
      [owner] { return std::make_unique<vault::shell>(owner); });
}

}  // namespace troupe::leader
