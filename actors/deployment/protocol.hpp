#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>

#include "actors/job/commands.hpp"
#include "state/records.hpp"

namespace troupe::deployment {

// Of the allocations of one group that a deployment placed or updated.
struct tally {
  int placed = 0;
  int unhealthy = 0;
  int healthy_holders = 0;
  int healthy_canaries = 0;
  std::int64_t last_healthy = 0;
  std::set<std::string> canaries;

  // Call with -1 before an allocation changes, and with 1 after it changes or is made.
  void count(const state::allocation& member, int sign);
};

// The job shows its deployment how things stand. It has one review out at a time.
struct review {
  std::uint64_t number = 0;
  state::shared<pb::Deployment> record;
  std::map<std::string, tally> progress;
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
