#include <algorithm>

#include "spec/config/stages.hpp"
#include "spec/job/checks.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

using namespace std::chrono_literals;

bool is_web_address(std::string_view text) {
  return (text.starts_with("http://") || text.starts_with("https://")) && !text.ends_with("//");
}

bool is_mount_path(std::string_view text) {
  return std::ranges::all_of(split(text, "/"), [](std::string_view part) {
    return is_name_with("-_.", part) && !part.starts_with('.');
  });
}

void check_keyring(const pb::AgentConfig::Server& server, findings& found) {
  const findings::within block(found, "server");
  if (server.has_root_key_rotation_threshold()) {
    found.require_duration("root_key_rotation_threshold", server.root_key_rotation_threshold(), 1s);
  }
  if (server.has_root_key_gc_threshold()) {
    found.require_duration("root_key_gc_threshold", server.root_key_gc_threshold(), 1s);
  }
  found.require(server.oidc_issuer().empty() || is_web_address(server.oidc_issuer()),
                "oidc_issuer {:?} must begin with https:// or http://", server.oidc_issuer());
}

void check_vault(const pb::AgentConfig::Vault& vault, findings& found) {
  const findings::within block(found, "vault");
  const auto& address = vault.address();
  found.require(address.empty() || is_web_address(address) || address.starts_with("unix:///"),
                "address {:?} must begin with https://, http:// or unix:///", address);
  found.require(std::ranges::none_of(vault.token() + vault.namespace_(), is_control),
                "token and namespace must hold no control character, such as a line's end");
  found.require(vault.cert_file().empty() == vault.key_file().empty(),
                "cert_file and key_file go together");
  if (vault.has_task_token_ttl()) {
    found.require_duration("task_token_ttl", vault.task_token_ttl(), 2s);
  }
  found.require(
      vault.jwt_auth_backend_path().empty() || is_mount_path(vault.jwt_auth_backend_path()),
      R"(jwt_auth_backend_path {:?} must be a mount's path, such as "jwt-nomad")",
      vault.jwt_auth_backend_path());
  if (!vault.has_default_identity()) return;
  const findings::within inner(found, "default_identity");
  const auto& identity = vault.default_identity();
  found.require(identity.name().empty(), "name is not supported: it is always vault_default");
  found.require(!identity.aud().empty(), R"(aud must name an audience, such as "vault.io")");
  check_workload_identity(identity, found);
}

}  // namespace

void check_secrets(const pb::AgentConfig& config, findings& found) {
  if (config.server().enabled()) check_keyring(config.server(), found);
  if (config.vault().enabled()) check_vault(config.vault(), found);
}

}  // namespace troupe::spec
