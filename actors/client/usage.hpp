// What an allocation's tasks use of their node.
#pragma once

#include <vector>

#include "actors/client/launch.hpp"
#include "actors/runtime/reply.hpp"

namespace troupe::client {

// Asks the drivers of these running tasks. One that its driver cannot measure is left out.
void measure_usage(const premises& home, const entry& own,
                   const std::vector<const pb::Task*>& tasks,
                   const runtime::reply<pb::AllocationUsage>& done);

}  // namespace troupe::client
