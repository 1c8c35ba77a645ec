// What the leader's decision functions have in common.
#pragma once

#include <optional>
#include <vector>

#include "actors/runtime/receipt.hpp"
#include "state/base/time.hpp"
#include "state/change.hpp"

namespace troupe::runtime {

// Given only once the step's change, and every change before it, is durable. The receipt's indexes
// that are 0 become the change's.
struct answer {
  reply<receipt> to;
  result<receipt> outcome;
};

struct step {
  state::change change;  // Appending it also tells the actors that care.
  std::vector<answer> answers;
  std::optional<instant> wake_at;
  bool finished = false;  // The entity needs no actor until a message comes.

  void wake_by(instant due) {
    if (!wake_at || due < *wake_at) wake_at = due;
  }
};

}  // namespace troupe::runtime
