// Nomad's /v1 API. Each request is answered here or passed whole to the agent that can answer it,
// so every endpoint is written once.
#pragma once

#include <cstdint>

#include "net/gateway/context.hpp"
#include "net/http/exchange.hpp"

namespace troupe::gateway {

enum class source : std::uint8_t {
  caller,  // Directly, or through a client.
  server,  // A server has found that this node must answer, so the request goes no further.
};

// The handler never blocks, and is safe from any thread.
http::handler make_handler(context& agent, source from);

}  // namespace troupe::gateway
