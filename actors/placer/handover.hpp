// Making room on a node out of allocations that are ending, or that can be made to.
#pragma once

#include <optional>
#include <vector>

#include "actors/placer/ledger.hpp"
#include "actors/placer/needs.hpp"

namespace troupe::placer {

// Who asks for room, and what it may take.
struct taker {
  const job_account* job = nullptr;  // It may wait for its own job's stopping allocations.
  std::optional<int> preempts_with;  // Its priority, if it may preempt.
  claim* replaced = nullptr;         // Always taken over, if it is on the node.
};

// The claims on the node that it may take over, in the order that it should take them.
std::vector<claim*> takeable(const node_account& node, const taker& who);

// The least harmful claims to take over so that `wanted` fits; unset if no choice is enough.
std::optional<std::vector<claim*>> make_room(const node_account& node, const needs& wanted,
                                             const taker& who);

}  // namespace troupe::placer
