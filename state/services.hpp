// The built-in service registry, which is an index of what allocations have reported. Those that
// are finished, or on a disconnected node, are left out.
#pragma once

#include <cstddef>
#include <vector>

#include "state/change.hpp"

namespace troupe::state {

// An instance whose name is longer or empty, or holds a NUL, is left out.
constexpr std::size_t longest_service_name = 255;

// One instance that a fact adds to the registry, changes in it or removes from it.
struct service_change {
  const pb::Observation* holder = nullptr;  // Both point into the fact.
  const pb::ServiceInstance* instance = nullptr;
  std::size_t ordinal = 0;  // Among the holder's instances of that name.
  bool removed = false;
};

// Empty unless the fact is an observation whose registered services differ from its last.
std::vector<service_change> service_changes(const fact& made);

}  // namespace troupe::state
