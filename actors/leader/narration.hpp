#pragma once

#include "state/change.hpp"

namespace troupe::leader {

// Says in the current trace step what a change stores. It gives only names, IDs and statuses.
void narrate(const state::change& appended);

}  // namespace troupe::leader
