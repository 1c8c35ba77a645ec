#include "actors/placer/handover.hpp"

#include <algorithm>
#include <tuple>

#include "actors/placer/fit.hpp"
#include "actors/placer/score.hpp"

namespace troupe::placer {
namespace {

constexpr int priority_gap = 10;

bool may_take(const claim& held, const taker& who) {
  if (!held.committed || held.successor != nullptr) return false;
  if (held.job == who.job) return held.stopping;
  return who.preempts_with && held.priority <= *who.preempts_with - priority_gap;
}

// Waiting for one that is stopping anyway harms nobody.
std::pair<bool, int> harm(const claim& held) {
  return {!held.stopping, held.stopping ? 0 : held.priority};
}

double share_of_node(const claim& held) {
  const amounts& whole = held.node->capacity;
  const auto share = [](std::int64_t part, std::int64_t of) {
    return score::ratio(static_cast<double>(part), static_cast<double>(of)).value();
  };
  return share(held.footprint.cpu, whole.cpu) + share(held.footprint.memory, whole.memory) +
         share(held.footprint.disk, whole.disk);
}

// Drops those that turn out not to be needed, the most harmful first.
void spare(std::vector<claim*>& taken, std::size_t kept, const auto& fits) {
  for (std::size_t at = taken.size(); at-- > kept;) {
    const auto position = static_cast<std::ptrdiff_t>(at);
    claim* spared = taken[at];
    taken.erase(taken.begin() + position);
    if (!fits()) taken.insert(taken.begin() + position, spared);
  }
}

// Swaps the last one taken for the smallest of equal harm that is still enough.
void shrink_last(std::vector<claim*>& taken, std::span<claim* const> rest, const auto& fits) {
  for (claim* smaller : rest) {
    if (harm(*smaller) != harm(*taken.back())) return;
    claim* larger = std::exchange(taken.back(), smaller);
    if (!fits()) taken.back() = larger;
  }
}

}  // namespace

std::vector<claim*> takeable(const node_account& node, const taker& who) {
  std::vector<claim*> found;
  for (claim* each : node.claims) {
    if (each != who.replaced && may_take(*each, who)) found.push_back(each);
  }
  // The largest first, so that few are needed.
  std::ranges::sort(found, {}, [](const claim* each) {
    return std::tuple(harm(*each), -share_of_node(*each), each->place_in_node);
  });
  return found;
}

std::optional<std::vector<claim*>> make_room(const node_account& node, const needs& wanted,
                                             const taker& who) {
  std::vector<claim*> taken;
  if (who.replaced != nullptr && who.replaced->node == &node &&
      who.replaced->successor == nullptr) {
    taken.push_back(who.replaced);
  }
  const std::size_t kept = taken.size();
  const auto fits = [&] { return fit(node, wanted, {.taken_over = taken}); };
  if (fits()) return taken;

  const std::vector<claim*> choices = takeable(node, who);
  for (auto next = choices.begin(); next != choices.end();) {
    taken.push_back(*next++);
    if (!fits()) continue;
    shrink_last(taken, {next, choices.end()}, fits);
    spare(taken, kept, fits);
    return taken;
  }
  return std::nullopt;
}

}  // namespace troupe::placer
