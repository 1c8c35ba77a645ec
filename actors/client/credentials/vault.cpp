#include <spdlog/spdlog.h>

#include "actors/client/credentials/credentials.hpp"
#include "actors/client/premises.hpp"
#include "drivers/vault/reply.hpp"

namespace troupe::client {
namespace {

using namespace std::chrono_literals;

constexpr duration usual_interval = 1min;
constexpr duration retry_interval = 2s;
// So that a standby or sealed Vault tells its version too.
constexpr const char* health_target =
    "/v1/sys/health?standbycode=200&performancestandbycode=200&drsecondarycode=200&sealedcode=200"
    "&uninitcode=200";

// While Vault is away the attributes stay, so that no task loses its node.
class vault_watcher final : public attendant {
 public:
  explicit vault_watcher(vault_link vault) : vault_(std::move(vault)) {}

  void look(post& self) override {
    if (!trouble_.empty()) {
      self.wait_for({.reason = trouble_,
                     .remedy = fmt::format("Check that Vault answers at {}.", (*vault_)->address)});
    }
    if (is_asking_) return;
    if (self.now() < ask_at_) return self.wake_by(ask_at_);
    is_asking_ = true;
    const auto then = self.later<result<pb::VaultReply>>(
        [this, &self](const result<pb::VaultReply>& said) { hear(self, said); });
    // Only the root namespace has this path.
    (*vault_)->peer->send(
        {.target = health_target, .headers = {{"X-Vault-Namespace", ""}}, .timeout = 10s},
        self.ending(), [then](const auto& reply) { then(drivers::vault::read_reply(reply)); });
  }

 private:
  void hear(post& self, const result<pb::VaultReply>& said) {
    is_asking_ = false;
    ask_at_ = self.now() + (said ? usual_interval : retry_interval);
    if (!said) {
      if (trouble_.empty()) spdlog::warn("{}", said.error().message);
      trouble_ = said.error().message;
      return;
    }
    trouble_.clear();
    self.home().revise_node([health = *said](pb::Node& node) {
      auto& attributes = *node.mutable_attributes();
      attributes["vault.accessible"] = "true";
      attributes["vault.version"] = health.version();
      if (health.cluster_id().empty()) return;
      attributes["vault.cluster_id"] = health.cluster_id();
      attributes["vault.cluster_name"] = health.cluster_name();
    });
  }

  vault_link vault_;
  bool is_asking_ = false;
  instant ask_at_;
  std::string trouble_;
};

}  // namespace

std::unique_ptr<attendant> make_vault_attendant(vault_link vault) {
  return std::make_unique<vault_watcher>(std::move(vault));
}

}  // namespace troupe::client
