// From an agent's config to what each role takes.
#pragma once

#include "actors/client/settings.hpp"
#include "actors/leader/settings.hpp"
#include "actors/vault/protocol.hpp"
#include "drivers/http/client.hpp"
#include "spec/config/agent.pb.h"
#include "state/base/result.hpp"

namespace troupe::agent {

leader::settings leader_settings(const pb::AgentConfig& config);
// Null unless Vault is enabled.
result<std::shared_ptr<const vault::settings>> vault_settings(const pb::AgentConfig& config,
                                                              drivers::http::client& web);
// The servers' own, from the config or else from VAULT_TOKEN.
std::shared_ptr<const std::string> vault_token(const pb::AgentConfig& config);
result<client::settings> client_settings(const pb::AgentConfig& config);

}  // namespace troupe::agent
