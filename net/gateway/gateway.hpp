// Nomad's /v1 API. Each request is answered here or passed whole to the agent that can answer it,
// so every endpoint is written once.
#pragma once

#include <cstdint>

#include "net/gateway/context.hpp"
#include "net/http/exchange.hpp"

namespace troupe::gateway {

enum class source : std::uint8_t {
  caller,  // Over HTTP, or from a part of this agent.
  agent,   // Forwarded, by an agent that can try another server.
  server,  // A server has found that this node must answer, so the request goes no further.
};

class route_table;
const route_table& all_routes();

// The handler never blocks, and is safe from any thread.
http::handler make_handler(context& agent, source from);

// For http::listener::options.
bool streams_body(std::string_view method, std::string_view target);

}  // namespace troupe::gateway
