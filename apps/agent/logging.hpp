#pragma once

#include "net/gateway/log_tap.hpp"
#include "spec/config/agent.pb.h"
#include "state/base/result.hpp"

namespace troupe::agent {

// Sends spdlog's messages to standard output and log_file, by the config's log settings. Make the
// first call before other threads start. A later one opens the file again, and changes nothing if
// it fails.
result<> configure_logging(const pb::AgentConfig& config);

// It hears nothing before configure_logging().
gateway::log_tap& process_log();

}  // namespace troupe::agent
