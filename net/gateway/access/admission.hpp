// Decides whether a request may be answered. rules.cpp has the rule of each route.
#pragma once

#include <functional>
#include <string>

#include "net/gateway/routes.hpp"

namespace troupe::gateway {

// Also adds the route by which agents without a store ask about a token.
void bind_rules(route_table& routes);

// On the agent that answers, and on the leader for a request that it passes to a node. Refuses, or
// sets the call's `who` and calls `then`, at once or on a worker.
void admit(call& asked, std::function<void(call&)> then);

// For each snapshot that a view or a stream reads, as its token may have changed since the last.
// Brings the call's `who` up to date.
void check_still_admitted(call& asked, const state::snapshot& records);

// The same for two callers only if they may see the same things.
std::string visibility_key(const call& asked);

}  // namespace troupe::gateway
