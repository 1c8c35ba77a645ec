// Traefik never opens its stream of services' events a second time: once that ends, it polls
// without a pause for as long as it runs. So the agent that it asked opens the stream again after
// an election.
#pragma once

#include <string_view>

#include "net/gateway/call.hpp"

namespace troupe::gateway {

// On a request that goes on with a stream.
inline constexpr std::string_view resumed_header = "x-troupe-resumed";

bool streams_only_services(const call& asked);

// Answers for as long as the caller stays and is admitted, from whichever server leads.
void stream_through_elections(call& asked);

}  // namespace troupe::gateway
