// Workload identities: JSON Web Tokens that say which task holds them.
#pragma once

#include <string>
#include <string_view>

#include "actors/keyring/safe.hpp"
#include "state/base/entropy.hpp"
#include "state/base/time.hpp"

namespace troupe::keyring {

struct issuer {
  std::string region;
  std::string url;  // Empty if the servers have no oidc_issuer.
};

// Fails if the allocation has no such task, or the task no such identity.
result<pb::IdentityClaims> claims_for(const issuer& from, const pb::Job& job,
                                      const pb::Placement& placement, const std::string& task,
                                      const std::string& identity, instant now, entropy& random);

// The key must have a public_key.
result<std::string> sign_identity(safe& keys, const pb::RootKey& key,
                                  const pb::IdentityClaims& claims);

// Checks the signature and the times. Any failure is fault::forbidden.
result<pb::IdentityClaims> verify_identity(std::string_view token, const state::snapshot& records,
                                           instant now);

pb::JsonWebKeys public_keys(const state::snapshot& records);

}  // namespace troupe::keyring
