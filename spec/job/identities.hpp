// What a task's `identity` and `vault` blocks mean, for servers and nodes alike.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "state/schema/job.pb.h"

namespace troupe::spec {

inline constexpr std::string_view default_identity = "default";
// A task that has this one logs in to Vault with it. Any other gets its token from the servers.
inline constexpr std::string_view vault_identity = "vault_default";
// The audience of an identity that Troupe's own API accepts.
inline constexpr std::string_view api_audience = "nomadproject.io";

// Each is null if there is none. Every task has a default identity.
const pb::Task* find_task(const pb::Job& job, std::string_view group, std::string_view name);
const pb::WorkloadIdentity* find_identity(const pb::Task& task, std::string_view name);

// The names of those that the task gets in a variable or a file.
std::vector<std::string> exposed_identities(const pb::Task& task);

// Fills in the blocks' defaults.
void canonicalize_credentials(pb::Task& task);

}  // namespace troupe::spec
