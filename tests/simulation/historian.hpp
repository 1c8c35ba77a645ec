#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <tuple>

#include "state/change.hpp"
#include "state/store/snapshot.hpp"

namespace troupe::simulation {

// Checks the invariants that are about the course of events, which no single state shows.
class historian {
 public:
  // Throws a violation.
  void witness(std::span<const state::change> applied);

  // Goes on from a new leader's store. After a restore, the past is no guide.
  void resume(const state::snapshot& records, bool restored);

  // The same for two runs exactly when they stored the same records in the same order.
  std::size_t digest() const { return digest_; }
  std::size_t placements_seen() const { return placements_seen_; }

 private:
  void see(const pb::Placement& record, bool erased);
  void see(const pb::Observation& record, bool erased);
  void see(const pb::JobHead& record, bool erased);
  void see(const pb::JobVersion& record, bool erased);
  void see(const pb::Evaluation& record, bool erased);
  void see(const pb::Deployment& record, bool erased);
  void see(const google::protobuf::Message& /*record*/, bool /*erased*/) {}
  void check_finality(const std::string& id, bool finished, bool erased);
  void check_pace(const pb::Placement& added);

  using slot_name = std::tuple<std::uint64_t, std::uint64_t, std::string, int>;
  slot_name slot_of(const pb::Placement& record) const;

  std::map<std::string, state::allocation> allocations_;
  std::map<std::pair<std::string, std::uint64_t>, pb::JobVersion> versions_;
  std::map<std::string, std::uint64_t> incarnations_;
  std::set<std::string> finished_;
  std::set<std::pair<std::uint64_t, std::string>> launches_;
  std::set<slot_name> completed_;
  std::vector<std::string> added_;  // By the change in hand.
  std::size_t digest_ = 0;
  std::size_t placements_seen_ = 0;
};

}  // namespace troupe::simulation
