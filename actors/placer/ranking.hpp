#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "actors/placer/tally.hpp"

namespace troupe::placer {

// How good a node is for the next allocation, apart from spread. Each member outranks the next.
struct merit {
  int victim_priority = 0;  // The highest.
  int victims = 0;
  double preference = 0;  // The sum of the scores that the job asks for.
  int siblings = 0;
  bool waits = false;  // For room that is not free yet.
  double packing = 0;
};

// The nodes that have room, best first. Placing an allocation changes the merit of its node alone,
// and the spread score of its kind alone, so each kind has a heap and only the tops are compared.
class ranking {
 public:
  // Keeps the best `depth` of each kind. Each call to best() must leave one that is neither avoided
  // nor has been made worse by an earlier choice.
  ranking(const shortlist& nodes, const ledger& books, tally& counts, std::size_t depth);

  // Before the first call to set() or best(). A node that would not be kept at its best need not be
  // entered.
  bool would_keep(const node_account& node, int kind, const merit& at_best) const {
    const auto& kept = heaps_[kind].entries;
    return kept.size() < depth_ || worse(kept.front(), {at_best, node});
  }
  void enter(const node_account& node, const merit& worth);

  // Replaces what was known of the node. Without a merit it has no room.
  void set(const node_account& node, const std::optional<merit>& worth);

  // Null if no node has room. An avoided node loses 1 from its preference.
  const node_account* best(const std::vector<const node_account*>& avoided);

 private:
  struct entry {
    entry() = default;
    entry(const merit& worth, const node_account& of, int edition = 0)
        : worth(worth), node(&of), order(of.order), slot(of.slot), edition(edition) {}

    merit worth;
    const node_account* node = nullptr;
    std::uint32_t order = 0;
    int slot = 0;
    int edition = 0;  // It is stale unless this is the node's latest.
  };

  struct heap {
    std::vector<entry> entries;
    bool ordered = false;  // The best is on top. Until then, the worst is if it is full.
  };

  static bool worse(const entry& left, const entry& right) {
    const merit& a = left.worth;
    const merit& b = right.worth;
    if (a.victim_priority != b.victim_priority) return a.victim_priority > b.victim_priority;
    if (a.victims != b.victims) return a.victims > b.victims;
    if (a.preference != b.preference) return a.preference < b.preference;
    if (a.siblings != b.siblings) return a.siblings > b.siblings;
    if (a.waits != b.waits) return a.waits;
    if (a.packing != b.packing) return a.packing < b.packing;
    return left.order != right.order ? left.order > right.order : left.slot > right.slot;
  }
  bool surface(heap& kind, const std::vector<const node_account*>& avoided,
               std::vector<entry>& set_aside);
  void push(const entry& added);

  const shortlist* nodes_;
  tally* counts_;
  std::size_t depth_;
  std::vector<heap> heaps_;
  std::vector<int> editions_;
  std::vector<int> live_kinds_;
};

}  // namespace troupe::placer
