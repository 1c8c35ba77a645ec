#pragma once

#include <string>
#include <vector>

#include "state/records.hpp"

namespace troupe::evaluation {

// One index of a group or, for a system job, one node. It has room for a single holder, so a plan
// made from slots cannot give an index twice.
struct slot {
  const state::allocation* holder = nullptr;  // Desired to run, though it may have finished.
  const state::allocation* canary = nullptr;
  std::vector<const state::allocation*> unreachable;
  const state::allocation* last = nullptr;  // The latest holder that was stopped and not replaced.

  // False if its role is taken already.
  bool seat(const state::allocation& member);
};

}  // namespace troupe::evaluation
