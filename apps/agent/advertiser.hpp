#pragma once

#include <memory>

#include "actors/runtime/system.hpp"
#include "spec/config/agent.pb.h"
#include "state/base/result.hpp"

namespace troupe::agent {

// For consul.auto_advertise: keeps the agent itself registered with Consul for as long as it lives.
class advertiser {
 public:
  static result<std::unique_ptr<advertiser>> start(runtime::system& timers,
                                                   const pb::AgentConfig& config);
  // Waits for Consul to remove the agent, or for its timeout.
  virtual ~advertiser() = default;
};

}  // namespace troupe::agent
