#pragma once

#include <span>
#include <string>
#include <vector>

#include "actors/placer/ledger.hpp"
#include "actors/placer/score.hpp"
#include "actors/placer/shortlist.hpp"

namespace troupe::placer {

// Where a job's allocations are, as seen by one of its groups: what anti-affinity, spread and the
// distinct constraints go by.
class tally {
 public:
  tally(const shortlist& nodes, const ledger& books, const state::job_key& job,
        const pb::TaskGroup& group);

  // Call with -1 before a claim of the job changes, and with 1 after it changes or is made.
  void count(const claim& held, int step);

  int siblings_on(const node_account& node) const { return hosts_[node.slot].of_group; }
  bool has_stopping_on(const node_account& node) const { return hosts_[node.slot].stopping > 0; }
  int hosts_in_use() const { return hosts_in_use_; }  // By the group.
  score anti_affinity(const node_account& node) const;

  bool host_is_taken(const node_account& node) const;  // By distinct_hosts.
  bool kind_is_taken(int kind) const;                  // By distinct_property.
  bool bars(const node_account& node) const;           // By either.
  std::vector<std::string> objections(const node_account& node) const;

  // Even spreading compares a kind with those that still have room, so name them first.
  void compare_among(std::span<const int> kinds);
  score spread(int kind) const;

 private:
  struct host {
    int of_job = 0;
    int of_group = 0;
    int stopping = 0;
  };

  struct spread_count {
    double weight = 0;           // As a share of all the spreads' weights.
    std::vector<int> bin_of;     // With targets, by value. The last bin is for all other values.
    std::vector<double> wanted;  // With targets, by bin.
    std::vector<int> placed;     // By bin, or without targets by value.
    int fewest = 0;

    int bin(int value) const { return wanted.empty() ? value : bin_of[value]; }
  };

  spread_count start_count(const pb::Spread& rule) const;
  double appeal(const spread_count& counted, int value) const;
  int users(std::size_t rule, int kind) const;

  const shortlist* nodes_;
  const pb::TaskGroup* group_;
  std::vector<host> hosts_;
  int hosts_in_use_ = 0;
  std::vector<spread_count> spreads_;
  std::vector<std::vector<int>> distinct_;  // For each distinct property, by value.
};

}  // namespace troupe::placer
