// What the routes of namespaces, node pools and ACLs share.
#pragma once

#include "actors/access/commands.hpp"
#include "net/access_api.pb.h"
#include "net/gateway/call.hpp"

namespace troupe::gateway {

// For a change to what every region shares. True if another region is authoritative, and answers.
bool pass_to_authority(call& asked);

// Answers with the role or token that was written, or else with nothing.
void send_to_access(call& asked, decltype(access::command::action) action);

// Without its secret, and with its roles as they are now.
pb::TokenView token_shape(const pb::AclToken& token, const state::snapshot& records);

// Fails, naming one, if a node or a live job is in the pool.
result<> check_pool_unused(const std::string& pool, const state::snapshot& records);

}  // namespace troupe::gateway
