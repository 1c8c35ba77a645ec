#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "actors/job/commands.hpp"
#include "state/records.hpp"

namespace troupe::deployment {

// The job shows its deployment how things stand. It has one review out at a time.
struct review {
  std::uint64_t number = 0;
  state::shared<pb::Deployment> record;
  std::vector<state::allocation> allocations;  // Those that the deployment placed or updated.
  std::set<std::string> blocked_groups;
  std::optional<job::steer> order;
};

struct verdict {
  std::uint64_t number = 0;
  std::optional<pb::Deployment> next;  // Unset if nothing has changed.
  std::optional<error> refusal;        // Why the order was not carried out.
  bool revert = false;
};

// The job has finished the deployment.
struct dismiss {};

using message = std::variant<review, dismiss>;

}  // namespace troupe::deployment
