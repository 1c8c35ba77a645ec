// Where Vault is, as the agent's `vault` block and Vault's own environment variables say.
#pragma once

#include <memory>
#include <string>

#include "drivers/http/client.hpp"
#include "spec/config/agent.pb.h"

namespace troupe::drivers::vault {

struct connection {
  // Targets begin with "/v1/". It adds no token, and adds `space` as X-Vault-Namespace to a request
  // that has no such header.
  std::shared_ptr<http::peer> peer;
  std::string address;
  std::string space;
};

// The block outranks VAULT_ADDR, VAULT_NAMESPACE, VAULT_CACERT, VAULT_CAPATH, VAULT_CLIENT_CERT,
// VAULT_CLIENT_KEY, VAULT_TLS_SERVER_NAME and VAULT_SKIP_VERIFY. It dials nothing yet, and fails
// if the block is not enabled.
result<connection> connect(http::client& web, const pb::AgentConfig::Vault& block);

// With `token` as X-Vault-Token and `space` as X-Vault-Namespace, each unless it is empty.
http::request request_as(const std::string& token, const std::string& space, std::string method,
                         std::string target, std::string body = {});

// Vault's own words for a reply that is no success, such as "permission denied (403)".
std::string complaint_in(const http::response& reply);

}  // namespace troupe::drivers::vault
