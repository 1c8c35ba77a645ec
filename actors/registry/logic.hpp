// The registry writes the node pools and the scheduler's settings.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "actors/registry/protocol.hpp"
#include "actors/runtime/decision.hpp"

namespace troupe::registry {

struct registry {
  std::map<std::string, state::shared<pb::NodePool>> pools;
  state::shared<pb::SchedulerConfig> scheduler;
};

// Writes what every cluster starts with, and the pools that nodes name, if they are not there yet.
runtime::step establish(registry& self, const std::set<std::string>& named,
                        const std::optional<pb::SchedulerConfig>& configured);

runtime::step decide(registry& self, const message& event);

result<> check_pool_name(const std::string& name);

}  // namespace troupe::registry
