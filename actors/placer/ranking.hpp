#pragma once

#include <functional>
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
  // With `once`, best() will be called once with nothing to avoid, so only the tops are kept.
  ranking(const shortlist& nodes, const ledger& books, tally& counts, bool once);

  // Replaces what was known of the node. Without a merit it has no room.
  void set(const node_account& node, const std::optional<merit>& worth);

  // Null if no node has room. An avoided node loses 1 from its preference.
  const node_account* best(const std::vector<const node_account*>& avoided);

 private:
  struct entry {
    merit worth;
    const node_account* node = nullptr;
    int slot = 0;
    int edition = 0;  // It is stale unless this is the node's latest.
  };

  struct heap {
    std::vector<entry> entries;
    bool ordered = false;  // Ordering waits for the first look, as it is cheaper all at once.
  };

  static bool worse(const entry& left, const entry& right);
  bool surface(heap& kind, const std::vector<const node_account*>& avoided,
               std::vector<entry>& set_aside);
  void push(const entry& added);

  const shortlist* nodes_;
  tally* counts_;
  bool once_;
  std::vector<heap> heaps_;
  std::vector<int> editions_;
  std::vector<int> live_kinds_;
};

}  // namespace troupe::placer
