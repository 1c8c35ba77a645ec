#pragma once

#include <memory>
#include <string>
#include <vector>

#include "actors/placer/condition.hpp"
#include "actors/placer/score.hpp"
#include "state/records.hpp"

namespace troupe::placer {

// A limit on the allocations that may share a value of `attribute`.
struct distinct_rule {
  std::string attribute;
  int limit = 1;
  bool whole_job = false;  // Else it counts the group's allocations alone.
};

// What a group asks of a node apart from room, from its job, itself and its tasks.
class selector {
 public:
  selector(const pb::Job& job, const pb::TaskGroup& group);

  // Equal for groups that ask the same, whatever their jobs, so that they can share the answers.
  static std::string signature(const pb::Job& job, const pb::TaskGroup& group);

  bool in_pool(const pb::Node& node) const;
  bool in_datacenters(const pb::Node& node) const;
  // Every constraint that the node fails, in words that live as long as this object.
  std::vector<const std::string*> objections(const pb::Node& node) const;
  bool accepts(const pb::Node& node) const;

  bool has_affinities() const { return !affinities_.empty(); }
  score affinity(const pb::Node& node) const;

  const std::vector<pb::Spread>& spreads() const { return spreads_; }
  const std::vector<distinct_rule>& distinct_properties() const { return distinct_properties_; }
  const std::vector<distinct_rule>& distinct_hosts() const { return distinct_hosts_; }

 private:
  struct requirement {
    std::function<bool(const pb::Node&)> holds;
    std::string objection;
  };

  void add(const pb::Constraint& constraint, bool whole_job);
  void add(const pb::VolumeMount& needed);

  std::string pool_;
  std::shared_ptr<const re2::RE2> datacenters_;
  std::vector<requirement> requirements_;
  std::vector<std::pair<condition, int>> affinities_;  // With their weights.
  std::vector<pb::Spread> spreads_;
  std::vector<distinct_rule> distinct_properties_;
  std::vector<distinct_rule> distinct_hosts_;
};

}  // namespace troupe::placer
