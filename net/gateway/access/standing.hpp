// Finds in a server's records what a token stands for.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "net/gateway/access/credentials.pb.h"
#include "net/http/exchange.hpp"
#include "state/store/snapshot.hpp"

namespace troupe::gateway {

// As bearer::kind has them.
inline constexpr std::array<std::string_view, 5> kind_names{"unchecked", "anonymous", "token",
                                                            "workload", "node"};

// From X-Nomad-Token or from a Bearer authorization. Empty if there is none.
std::string_view token_in(const http::request& asked);
// Whether it is meant as a workload identity, which limits its bearer even with ACLs off.
bool is_identity(std::string_view token);

// With ACLs off, a workload holds no policies and all others are unchecked. Fails as forbidden.
result<pb::Standing> standing_of(std::string_view token, const state::snapshot& records,
                                 bool acls_are_on, instant now);

// Fails if the workload's allocation has finished.
result<> check_alive(const state::snapshot& records, const std::string& allocation_id);

}  // namespace troupe::gateway
