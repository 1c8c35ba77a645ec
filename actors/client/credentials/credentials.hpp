#pragma once

#include <memory>

#include "actors/client/attendants/attendant.hpp"
#include "drivers/vault/connection.hpp"

namespace troupe::client {

// Or why this node has no way to Vault.
using vault_link = std::shared_ptr<const result<drivers::vault::connection>>;

// Gives a task the identities that it wants in variables or files, and renews them.
std::unique_ptr<attendant> make_identity_attendant();
// Gives a task its Vault token, as tokens["vault"] too, and keeps it alive.
std::unique_ptr<attendant> make_vault_token_attendant(vault_link vault);
// Keeps the node's vault.* attributes.
std::unique_ptr<attendant> make_vault_attendant(vault_link vault);

}  // namespace troupe::client
