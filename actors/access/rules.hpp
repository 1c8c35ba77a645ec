// What namespaces, policies, roles and tokens must be, each by itself.
#pragma once

#include <string_view>

#include "actors/leader/settings.hpp"
#include "state/base/entropy.hpp"
#include "state/base/result.hpp"
#include "state/schema/access.pb.h"

namespace troupe::access {

result<> check(const pb::Namespace& space);
result<> check(const pb::AclPolicy& policy);
result<> check(const pb::AclRole& role);
result<> check(const pb::AclToken& token);

bool is_uuid(std::string_view text);

// A new token, with its IDs and times.
result<pb::AclToken> minted(pb::AclToken wanted, const leader::settings& config, instant now,
                            entropy& random);
// Only a token's name and what it may do can change.
result<pb::AclToken> revised(pb::AclToken stored, const pb::AclToken& wanted);

// Whether the namespace's capabilities allow the job's drivers and network modes.
result<> check_capabilities(const pb::Namespace& space, const pb::Job& job);

}  // namespace troupe::access
