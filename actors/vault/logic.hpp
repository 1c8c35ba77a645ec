// A token's accessor is stored before a node hears of the token, and erased once Vault has revoked
// it. Which are due follows from the store: those of finished allocations, and those replaced.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "actors/runtime/decision.hpp"
#include "actors/vault/protocol.hpp"
#include "state/store/snapshot.hpp"

namespace troupe::vault {

using task_key = std::pair<std::string, std::string>;  // An allocation's ID, and a task's name.

struct issuer {
  // What Vault has said of the servers' own token.
  struct own_token {
    std::string role;
    bool is_root = false;
    bool renews = false;
  };
  std::optional<own_token> own;
  std::optional<instant> ask_own_at = instant();   // Unset if it needs no renewal.
  std::shared_ptr<const std::string> asked_about;  // Set while Vault is being asked.
  std::string trouble;

  struct order {
    issue asked;
    bool sent = false;
  };
  std::map<task_key, order> orders;

  std::map<task_key, state::shared<pb::VaultAccessor>> live;
  // New ones, whose allocations may have finished before this actor heard of them.
  std::deque<state::shared<pb::VaultAccessor>> unchecked;
  std::deque<state::shared<pb::VaultAccessor>> doomed;
  std::map<std::string, state::shared<pb::VaultAccessor>> revoking;
  instant revoke_not_before;
};

struct call {
  errand kind = errand::create;
  pb::VaultAccessor subject;
  drivers::http::request request;
};

struct step : runtime::step {
  std::vector<call> calls;
};

issuer load(const state::snapshot& stored);

// With no event, it only does what is due.
step decide(issuer& self, const message* event, const settings& configured,
            const state::snapshot& stored, instant now);

}  // namespace troupe::vault
