// Where readings come from. None of these waits for an actor.
#pragma once

#include <vector>

#include "net/gateway/context.hpp"
#include "net/gateway/metrics/readings.hpp"

namespace troupe::gateway {

// The process and its actors.
void measure_agent(const context& agent, readings& into);
// The journal and, on the leader, the cluster's jobs and nodes.
void measure_server(const context& agent, readings& into);

void measure_node(const context& agent, const std::vector<client::resident>& residents,
                  readings& into);
// `usage` has the tasks whose drivers have answered.
void measure_allocation(const client::resident& one, const pb::AllocationUsage& usage,
                        readings& into);

}  // namespace troupe::gateway
