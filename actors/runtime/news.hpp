#pragma once

#include <cstdint>
#include <vector>

#include "state/change.hpp"

namespace troupe::runtime {

// The records of one change that concern one actor. They are states, never deltas, so a repeat
// changes nothing.
struct news {
  std::uint64_t index = 0;
  std::vector<state::fact> facts;
};

}  // namespace troupe::runtime
