#pragma once

#include <memory>

#include "spec/config/agent.pb.h"
#include "state/base/result.hpp"

namespace troupe::gateway {
class audit_log;
}

namespace troupe::agent {

// Null if the agent keeps none.
result<std::shared_ptr<gateway::audit_log>> open_audit_log(const pb::AgentConfig& config);

}  // namespace troupe::agent
