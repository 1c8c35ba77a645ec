// A node writes its own record, and tells its allocations what that means for them.
//
//   (hello) -> initializing -> ready -(silence)-> disconnected -> down -> (collected)
//                   ^-------------------(hello)--------+-----------+
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "actors/allocation/protocol.hpp"
#include "actors/leader/settings.hpp"
#include "actors/node/protocol.hpp"
#include "actors/runtime/decision.hpp"

namespace troupe::node {

// An unfinished allocation on the node.
struct tenant {
  bool system = false;
  bool outlasts_silence = false;
  std::string preempted_by;
};

// What a node has to say to all its tenants. A new one assumes that it is the default.
struct bulletin {
  pb::NodeStatus status = pb::NODE_READY;
  pb::Eviction eviction = pb::EVICTION_NONE;
  pb::Eviction system_eviction = pb::EVICTION_NONE;
  bool operator==(const bulletin&) const = default;
};

struct node {
  std::string id;
  state::shared<pb::Node> record;  // Null for a node that does not exist.
  boost::unordered_flat_map<std::string, tenant, std::hash<std::string>> tenants;
  bulletin told;
  instant silent_at;  // When it counts as silent, unless a heartbeat comes first.
  std::vector<runtime::reply<runtime::receipt>> purgers;
  bool overdue = false;  // Only its grace is left.
};

struct step : runtime::step {
  std::vector<std::pair<std::string, allocation::notice>> notices;
  std::optional<std::pair<runtime::reply<pb::Welcome>, result<pb::Welcome>>> welcome;
};

// Takes the stored records. `patience` is how long the node has for its first heartbeat. An actor
// that `restarted` cannot know what its tenants have been told.
step load(node& self, state::shared<pb::Node> record,
          const std::vector<state::allocation>& allocations, duration patience, bool restarted,
          const leader::settings& config, instant now);

step decide(node& self, const message& event, const leader::settings& config, instant now);

step check_deadlines(node& self, const leader::settings& config, instant now);

pb::Welcome welcome(const pb::Node& record, const leader::settings& config);

}  // namespace troupe::node
