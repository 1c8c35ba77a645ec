// A selector's answers for every node, kept between requests.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "actors/placer/ledger.hpp"
#include "actors/placer/selector.hpp"

namespace troupe::placer {

class shortlist {
 public:
  struct verdict {
    score affinity;
    // Nodes of one kind agree on each attribute that is spread over or must be distinct.
    int kind = 0;
    bool in_pool = false;
    bool in_scope = false;  // In the pool and the datacenters.
    std::vector<const std::string*> objections;
    std::uint64_t judged_at = 0;

    bool suits() const { return in_scope && objections.empty(); }
  };

  // The value of a node that lacks the attribute.
  static constexpr int missing = 0;

  shortlist(std::shared_ptr<const selector> rules, std::string signature);

  // Judges the nodes that changed since the last call.
  void refresh(const ledger& books);

  const std::shared_ptr<const selector>& rules() const { return rules_; }
  const std::string& signature() const { return signature_; }
  const verdict& of(const node_account& node) const { return verdicts_[node.slot]; }
  // The nodes that suit and take new work.
  const std::vector<const node_account*>& open() const { return open_; }
  // How many nodes that take work are in the pool, were judged, and were turned down.
  const pb::PlacementMetrics& totals() const { return totals_; }

  // For each kind, its values: of the spreads in order, and then of the distinct properties.
  const std::vector<std::vector<int>>& kinds() const { return kinds_; }
  const std::vector<std::string>& values() const { return values_; }

 private:
  verdict judge(const node_account& node);
  int value_of(const std::string& attribute, const pb::Node& node);

  std::shared_ptr<const selector> rules_;
  std::string signature_;
  std::uint64_t refreshed_at_ = 0;
  std::vector<verdict> verdicts_;
  std::vector<const node_account*> open_;
  pb::PlacementMetrics totals_;
  std::vector<std::vector<int>> kinds_;
  std::map<std::vector<int>, int> kind_numbers_;
  std::vector<std::string> values_{""};
  std::unordered_map<std::string, int> value_numbers_;
};

// The shortlists that were used last. Most jobs ask the same few things of a node.
class shortlist_cache {
 public:
  // Valid until the next call.
  shortlist& get(const pb::Job& job, const pb::TaskGroup& group);

 private:
  struct entry {
    shortlist list;
    std::uint64_t used_at = 0;
  };

  std::map<std::string, entry> entries_;
  std::uint64_t uses_ = 0;
};

}  // namespace troupe::placer
