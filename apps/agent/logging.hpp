#pragma once

#include "spec/config/agent.pb.h"
#include "state/base/result.hpp"

namespace troupe::agent {

// Sends spdlog's messages to standard output, by log_level, log_json and log_file.
result<> start_logging(const pb::AgentConfig& config);

}  // namespace troupe::agent
