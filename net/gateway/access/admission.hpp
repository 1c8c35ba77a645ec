// Decides whether a request may be answered.
#pragma once

#include <functional>
#include <string>

#include "net/gateway/routes.hpp"

namespace troupe::gateway {

void bind_rules(route_table& routes);

// On the agent that answers, and on the leader for a request that it passes to a node. Refuses, or
// calls `then`, at once or on a worker.
void admit(call& asked, std::function<void(call&)> then);

// A blocking query may outlast its token, so each look asks again.
void check_still_admitted(const call& asked, const state::snapshot& records);

// The same for two callers only if they may see the same things.
std::string visibility_key(const call& asked);

}  // namespace troupe::gateway
