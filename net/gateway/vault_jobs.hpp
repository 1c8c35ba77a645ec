// What the servers' `vault` block means for a job that is submitted.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "net/gateway/call.hpp"

namespace troupe::gateway {

// Settles how each task with a `vault` block gets its token, and keeps its group on nodes that
// know Vault. The job is canonical.
result<> fit_to_vault(const context& agent, pb::Job& job, std::vector<std::string>& warnings);

// Calls `then` once Vault agrees that `token` has every policy that the job names, or at once if
// the servers allow_unauthenticated.
void check_vault_policies(call& asked, const pb::Job& job, const std::string& token,
                          std::function<void(call&)> then);

}  // namespace troupe::gateway
