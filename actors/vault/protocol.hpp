// The servers' side of Vault: they make tokens for tasks that name `policies`, and revoke them.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "actors/keyring/secrets.pb.h"
#include "actors/runtime/news.hpp"
#include "actors/runtime/reply.hpp"
#include "drivers/http/peer.hpp"

namespace troupe::vault {

struct settings {
  std::shared_ptr<drivers::http::peer> peer;
  std::string create_from_role;
  duration task_token_ttl = std::chrono::hours(72);
  // The servers' own; empty if they have none. A reload replaces it, and sends `token_changed`.
  mutable std::atomic<std::shared_ptr<const std::string>> token;
};

// Any earlier token of the task is revoked. It fails as invalid if Vault will never grant it.
struct issue {
  pb::VaultAccessor holder;  // All but the ID.
  std::string job_id;
  std::string group;
  std::vector<std::string> policies;
  runtime::reply<pb::Credential> reply;
};

struct token_changed {};

enum class errand : std::uint8_t { look_up_own, renew_own, create, revoke };

// Vault's reply to one of the actor's own requests.
struct answered {
  errand kind = errand::create;
  pb::VaultAccessor subject;
  result<drivers::http::response> reply;
};

// The news holds the observations of allocations that have finished.
struct message : std::variant<runtime::news, issue, token_changed, answered> {
  using variant::variant;
};

}  // namespace troupe::vault
