#pragma once

#include <stop_token>

#include "net/gateway/context.hpp"

namespace troupe::gateway {

// Whenever this server leads, copies namespaces, node pools, policies, roles and global tokens from
// the authoritative region. It does nothing if that is its own. Stop it before the context.
void replicate(context& agent, std::stop_token stop);

}  // namespace troupe::gateway
