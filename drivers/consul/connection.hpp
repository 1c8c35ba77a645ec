// The way to the Consul agent that the `consul` block names.
#pragma once

#include <memory>
#include <string>

#include "drivers/http/client.hpp"
#include "spec/config/agent.pb.h"

namespace troupe::drivers::consul {

struct connection {
  std::shared_ptr<http::peer> agent;  // It adds the token and the basic auth to each request.
  std::string address;                // For messages, such as "https://127.0.0.1:8501".
  duration timeout{};                 // For a request that does not block.
};

// What the block leaves unset comes from Consul's own variables, such as CONSUL_HTTP_ADDR, and then
// from its defaults. It dials nothing, and fails for a bad address or an unreadable file.
result<connection> connect(http::client& web, const pb::AgentConfig::Consul& block);

}  // namespace troupe::drivers::consul
