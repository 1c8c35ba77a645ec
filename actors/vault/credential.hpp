#pragma once

#include "actors/keyring/secrets.pb.h"
#include "drivers/vault/wire.pb.h"
#include "state/base/result.hpp"
#include "state/base/time.hpp"

namespace troupe::vault {

// The token in Vault's reply to a login or a creation.
inline result<pb::Credential> credential_in(const pb::VaultReply& said) {
  const auto& auth = said.auth();
  if (auth.client_token().empty()) return fail(fault::unavailable, "Vault's reply holds no token");
  pb::Credential given;
  given.set_token(auth.client_token());
  given.set_ttl(duration(std::chrono::seconds(auth.lease_duration())).count());
  given.set_renewable(auth.renewable());
  return given;
}

}  // namespace troupe::vault
