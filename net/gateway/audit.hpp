#pragma once

#include "net/gateway/call.hpp"

namespace troupe::gateway {

// Just before a request is admitted.
void audit(call& asked);

}  // namespace troupe::gateway
