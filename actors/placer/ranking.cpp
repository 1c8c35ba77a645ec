#include "actors/placer/ranking.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace troupe::placer {

ranking::ranking(const shortlist& nodes, const ledger& books, tally& counts, std::size_t depth)
    : nodes_(&nodes),
      counts_(&counts),
      depth_(depth),
      heaps_(nodes.kinds().size()),
      editions_(books.nodes().size()) {
  for (heap& each : heaps_) {
    each.entries.reserve(std::min(depth, nodes.open().size() / heaps_.size()));
  }
}

void ranking::enter(const node_account& node, const merit& worth) {
  const auto better = [](const entry& one, const entry& other) { return worse(other, one); };
  auto& kept = heaps_[nodes_->of(node).kind].entries;
  const entry added(worth, node);
  if (kept.size() < depth_) {
    kept.push_back(added);
    if (kept.size() == depth_) std::ranges::make_heap(kept, better);
  } else if (worse(kept.front(), added)) {
    std::ranges::pop_heap(kept, better);
    kept.back() = added;
    std::ranges::push_heap(kept, better);
  }
}

void ranking::set(const node_account& node, const std::optional<merit>& worth) {
  const int edition = ++editions_[node.slot];
  if (worth) push({*worth, node, edition});
}

void ranking::push(const entry& added) {
  heap& kind = heaps_[nodes_->of(*added.node).kind];
  kind.entries.push_back(added);
  if (kind.ordered) std::ranges::push_heap(kind.entries, worse);
}

// Brings the best current entry that is not avoided to the top, and says whether there is one.
bool ranking::surface(heap& kind, const std::vector<const node_account*>& avoided,
                      std::vector<entry>& set_aside) {
  const auto order = [](const entry& left, const entry& right) { return worse(left, right); };
  if (!std::exchange(kind.ordered, true)) std::ranges::make_heap(kind.entries, order);
  while (!kind.entries.empty()) {
    const entry& top = kind.entries.front();
    if (top.edition == editions_[top.slot]) {
      if (std::ranges::count(avoided, top.node) == 0) return true;
      set_aside.push_back(top);
    }
    std::ranges::pop_heap(kind.entries, order);
    kind.entries.pop_back();
  }
  return false;
}

const node_account* ranking::best(const std::vector<const node_account*>& avoided) {
  std::vector<entry> set_aside;
  live_kinds_.clear();
  for (int kind = 0; heap & each : heaps_) {
    if (!counts_->kind_is_taken(kind) && surface(each, avoided, set_aside)) {
      live_kinds_.push_back(kind);
    }
    ++kind;
  }
  const std::size_t tops = live_kinds_.size();
  for (const entry& each : set_aside) live_kinds_.push_back(nodes_->of(*each.node).kind);
  counts_->compare_among(live_kinds_);

  entry winner;
  for (std::size_t at = 0; at < live_kinds_.size(); ++at) {
    entry rival = at < tops ? heaps_[live_kinds_[at]].entries.front() : set_aside[at - tops];
    rival.worth.preference += counts_->spread(live_kinds_[at]).value();
    if (at >= tops) {
      rival.worth.preference -= 1;
      // In a tie, sharing a node is better than going back to where it failed.
      rival.worth.siblings += std::numeric_limits<int>::max() / 2;
    }
    if (winner.node == nullptr || worse(winner, rival)) winner = rival;
  }
  for (const entry& each : set_aside) push(each);
  return winner.node;
}

}  // namespace troupe::placer
