// A task's token is got by logging in with its identity, or else from the servers. It is renewed at
// half of its time, and replaced when Vault no longer knows it or will not extend it. It lasts
// until the whole allocation has ended, as other tasks may use the leases that it took.
#include "actors/client/attendants/stage.hpp"
#include "actors/client/credentials/credentials.hpp"
#include "actors/client/credentials/keeper.hpp"
#include "actors/client/premises.hpp"
#include "actors/vault/credential.hpp"
#include "drivers/vault/reply.hpp"
#include "spec/job/identities.hpp"
#include "state/json/codec.hpp"

namespace troupe::client {
namespace {

using namespace std::chrono_literals;
using vault_reply = result<pb::VaultReply>;

const std::string own_name = "vault";
constexpr duration vault_patience = 10s;
// A token that has no more than this left, or a quarter of its first lease, is replaced.
constexpr duration last_stretch = 30s;
constexpr duration sibling_check_interval = 2s;
// A Vault that has gone for good must not keep an allocation's folder for ever.
constexpr duration revocation_patience = 1h;

duration last_stretch_of(const pb::HeldCredentials::Held& kept) {
  return std::min(duration(kept.first_ttl()) / 4, last_stretch);
}

bool logs_in(const pb::Task& task) {
  return spec::find_identity(task, spec::vault_identity) != nullptr;
}

class vault_keeper final : public token_keeper {
 public:
  explicit vault_keeper(vault_link vault) : vault_(std::move(vault)) {}

 private:
  void tend(post& self) override {
    const bool is_dead = self.wanted() == stage::release;
    auto* kept = valid(self, own_name);
    if (is_dead && (kept == nullptr || stage_of(*self.own()) == stage::release)) {
      return give_back(self, kept);
    }
    if (is_dead) self.wake_by(self.now() + sibling_check_interval);
    if (!*vault_) {
      return wait_for(self, "it needs a Vault token: " + vault_->error().message,
                      "Enable Vault in this client's config, and restart the client.");
    }
    const auto& block = self.task()->vault();
    const bool serves = self.wanted() == stage::serve;
    const bool is_starting = self.task_step() == pb::STEP_PREPARING;
    if (block.allow_token_expiration() && !is_starting && held_.by_name().contains(own_name)) {
      kept = &held_.mutable_by_name()->at(own_name);
    } else if (kept != nullptr && kept->renewable()) {
      // It may have been revoked while no attendant watched it.
      if ((is_due(self, *kept) || !is_confirmed_) && may_ask(self)) renew(self, kept->token());
    } else if (serves && (kept == nullptr || is_due(self, *kept)) && may_ask(self)) {
      acquire(self);
    }
    if (!serves) return;
    if (kept != nullptr) return provide(self, *kept);
    wait_for(self, "it needs a Vault token",
             fmt::format("Check that Vault answers at {}, is unsealed, and grants the task's {}.",
                         (*vault_)->address, logs_in(*self.task()) ? "role" : "policies"));
  }

  void provide(post& self, token& kept) {
    const auto& block = self.task()->vault();
    if (!deliver(self,
                 block.disable_file() ? files() : files{{"secrets/vault_token", kept.token()}})) {
      return;
    }
    drivers::variables environment;
    if (block.env()) environment["VAULT_TOKEN"] = kept.token();
    if (block.env() && !block.namespace_().empty()) {
      environment["VAULT_NAMESPACE"] = block.namespace_();
    }
    self.ready(std::move(environment), {{own_name, kept.token()}});
    announce(self, kept, block.change_mode(), block.change_signal(),
             "Vault: new Vault token acquired");
  }

  void acquire(post& self) {
    if (!logs_in(*self.task())) {
      return ask_servers(self, "vault-token", "", [this, &self](const auto& given) {
        take(self, given);
        if (!given && given.error().kind == fault::invalid) {
          self.fail(
              {.message = "it got no Vault token: " + given.error().message, .recoverable = true});
        }
      });
    }
    ask_servers(self, "identity", std::string(spec::vault_identity),
                [this, &self](const result<pb::Credential>& identity) {
                  identity ? log_in(self, identity->token()) : take(self, identity);
                });
  }

  void log_in(post& self, const std::string& identity) {
    pb::VaultLogin login;
    login.set_role(self.task()->vault().role());
    login.set_jwt(identity);
    const auto& mount = self.home().configured.agent.vault().jwt_auth_backend_path();
    ask_vault(self, "", (mount.empty() ? "jwt-nomad" : mount) + "/login", json::encode(login),
              [this, &self](const vault_reply& said) {
                take(self, said.and_then(vault::credential_in));
              });
  }

  void take(post& self, const result<pb::Credential>& given) {
    if (!given) {
      // Those who read only a task's events see this too.
      if (std::exchange(last_complaint_, given.error().message) != given.error().message &&
          given.error().kind != fault::unavailable && logs_in(*self.task())) {
        pb::LocalDemand event;
        event.set_event_type("Vault");
        event.set_reason(last_complaint_);
        self.demand(self.task()->name(), std::move(event));
      }
      return failed(self, given.error().message);
    }
    succeeded();
    is_confirmed_ = true;
    auto& kept = keep(own_name, *given, self.now());
    if (self.task()->vault().allow_token_expiration()) kept.set_renewable(false);
    if (!kept.renewable() && kept.expires_at() != 0) {
      kept.set_due_at(kept.expires_at() - last_stretch_of(kept).count());
    }
  }

  void renew(post& self, const std::string& text) {
    ask_vault(self, text, "token/renew-self", "",
              [this, &self, asked_at = self.now()](const vault_reply& said) {
                if (!said && said.error().kind == fault::unavailable) {
                  return failed(self, said.error().message);
                }
                succeeded();
                is_confirmed_ = true;
                auto& kept = held_.mutable_by_name()->at(own_name);
                if (!said) return kept.set_expires_at(to_nanos(asked_at));
                const duration ttl = std::chrono::seconds(said->auth().lease_duration());
                extend(kept, ttl, asked_at);
                if (ttl > last_stretch_of(kept)) return;
                kept.set_renewable(false);
                kept.set_due_at(to_nanos(asked_at));
              });
  }

  // The servers revoke those that they made.
  void give_back(post& self, const token* kept) {
    if (!give_up_at_) give_up_at_ = self.now() + revocation_patience;
    if (kept == nullptr || !*vault_ || !logs_in(*self.task()) || self.now() >= *give_up_at_) {
      held_.Clear();
      return self.released();
    }
    if (may_ask(self)) {
      ask_vault(self, kept->token(), "token/revoke-self", "",
                [this, &self](const vault_reply& said) {
                  if (!said && said.error().kind == fault::unavailable) {
                    return failed(self, said.error().message);
                  }
                  succeeded();
                  held_.Clear();
                });
    }
    wait_for(self, "its Vault token is being revoked", "");
  }

  void ask_vault(post& self, const std::string& as, const std::string& path, std::string body,
                 std::function<void(vault_reply)> then) {
    auto asked = drivers::vault::request_as(as, self.task()->vault().namespace_(), "POST",
                                            "/v1/auth/" + path, std::move(body));
    asked.timeout = vault_patience;
    (*vault_)->peer->send(std::move(asked), self.ending(),
                          [then = self.later<vault_reply>(std::move(then))](const auto& reply) {
                            then(drivers::vault::read_reply(reply));
                          });
  }

  vault_link vault_;
  bool is_confirmed_ = false;
  std::string last_complaint_;
  std::optional<instant> give_up_at_;
};

}  // namespace

std::unique_ptr<attendant> make_vault_token_attendant(vault_link vault) {
  return std::make_unique<vault_keeper>(std::move(vault));
}

}  // namespace troupe::client
