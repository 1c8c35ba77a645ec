// From an agent's config to what each role takes.
#pragma once

#include "actors/client/settings.hpp"
#include "actors/leader/settings.hpp"
#include "spec/config/agent.pb.h"
#include "state/base/result.hpp"

namespace troupe::agent {

leader::settings leader_settings(const pb::AgentConfig& config);
result<client::settings> client_settings(const pb::AgentConfig& config);

}  // namespace troupe::agent
