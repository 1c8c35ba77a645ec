// What the leader's decision functions have in common.
#pragma once

#include <optional>
#include <vector>

#include "actors/runtime/due.hpp"
#include "actors/runtime/receipt.hpp"
#include "state/change.hpp"

namespace troupe::runtime {

// Given only once the step's change, and every change before it, is durable. The receipt's indexes
// that are 0 become the change's.
struct answer {
  reply<receipt> to;
  result<receipt> outcome;
};

// For a command whose outcome is not a receipt. Its `index` becomes the change's.
template <class Outcome>
answer answer_with(const reply<Outcome>& to, const result<Outcome>& done) {
  auto give = [to, done = done](const result<receipt>& stored) mutable {
    if (!stored) return to(fail(stored));
    if (done) done->index = stored->index;
    to(std::move(done));
  };
  return {reply<receipt>(std::move(give)), receipt{}};
}

struct step {
  state::change change;  // Appending it also tells the actors that care.
  std::vector<answer> answers;
  std::optional<instant> wake_at;
  bool finished = false;  // The entity needs no actor until a message comes.

  void wake_by(instant due) { bring_forward(wake_at, due); }
};

}  // namespace troupe::runtime
