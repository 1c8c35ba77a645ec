// The programs that run until they are signalled. Call them before starting any thread.
#pragma once

#include <string>
#include <vector>

#include "spec/config/load.hpp"
#include "state/base/result.hpp"
#include "state/schema/records.pb.h"

namespace troupe::agent {

// Runs an agent from `dev`, `paths` and `flags`; the other sources are found here. The error says
// why it could not start.
result<> run(spec::agent_sources sources);

struct simulation {
  std::vector<std::string> servers;  // Each "host:port".
  std::string region = "global";
  std::vector<pb::Node> nodes;
  pb::AgentConfig::Tls tls;
};

// Joins nodes that speak the real protocol and run nothing.
result<> simulate(simulation wanted);

}  // namespace troupe::agent
