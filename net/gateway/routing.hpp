// Takes a request to the agent that can answer it.
#pragma once

#include <memory>
#include <string>

#include "net/gateway/routes.hpp"

namespace troupe::gateway {

// Has that region answer in place of this one. False, and nothing is done, if it is this one.
bool pass_to_region(call& asked, const std::string& region);

// Has another server lead, failing no request: writes that come meanwhile wait for the new leader.
// `successor` is a Raft ID, or 0 for the voter that is furthest along.
void hand_over(context& agent, std::uint64_t successor, runtime::reply<void> done);

}  // namespace troupe::gateway
