#pragma once

#include <string>
#include <vector>

#include "spec/config/load.hpp"

namespace troupe::agent {

class instance;

// The settings that differ, by their names in HCL, such as "client.meta".
std::vector<std::string> changed_settings(const pb::AgentConfig& before,
                                          const pb::AgentConfig& after);

// Reads the config again, applies to the agent and to `running` what can change without a restart,
// and logs the rest. A config with any error changes nothing.
void reload(const spec::agent_sources& sources, pb::AgentConfig& running, instance& agent);

}  // namespace troupe::agent
