#pragma once

#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "state/records.hpp"
#include "state/schema/access.pb.h"

namespace troupe::state {

using record = std::variant<
    shared<pb::JobHead>, shared<pb::JobVersion>, shared<pb::JobSource>, shared<pb::ScalingHistory>,
    shared<pb::Evaluation>, shared<pb::Deployment>, shared<pb::Placement>, shared<pb::Observation>,
    shared<pb::Node>, shared<pb::NodePool>, shared<pb::SchedulerConfig>, shared<pb::Variable>,
    shared<pb::RootKey>, shared<pb::VaultAccessor>, shared<pb::Namespace>, shared<pb::AclPolicy>,
    shared<pb::AclRole>, shared<pb::AclToken>, shared<pb::AclBootstrap>, shared<pb::ServerRecord>>;

// A record's whole new state, or its last state if it is erased.
struct fact {
  record value;
  bool erased = false;

  // What the writer knew, which spares those who follow changes a lookup. Neither is stored.
  shared<google::protobuf::Message> replaced;
  shared<google::protobuf::Message> partner;  // An allocation's other record, or a head's version.

  template <class Record>
  shared<Record> before() const {
    return std::static_pointer_cast<const Record>(replaced);
  }
  template <class Record>
  shared<Record> beside() const {
    return std::static_pointer_cast<const Record>(partner);
  }
};

// Records that are stored together or not at all, in order.
class change {
 public:
  // The returned record gets its indexes when the change is appended.
  template <class Record>
  shared<Record> put(Record value) {
    shared<Record> kept = std::make_shared<Record>(std::move(value));
    facts_.push_back({kept, false});
    return kept;
  }

  // How job heads, placements, observations and nodes are put. `last` is null for a new one.
  template <class Record>
  shared<Record> replace(shared<Record> last, Record next,
                         shared<google::protobuf::Message> partner = nullptr) {
    auto kept = put(std::move(next));
    facts_.back().replaced = std::move(last);
    facts_.back().partner = std::move(partner);
    return kept;
  }

  template <class Record>
  void erase(shared<Record> value, shared<google::protobuf::Message> partner = nullptr) {
    facts_.push_back({.value = std::move(value), .erased = true, .partner = std::move(partner)});
  }

  // Gives the change its place in the order, and writes that into the records it puts.
  void stamp(std::uint64_t index);

  const std::vector<fact>& facts() const { return facts_; }
  bool empty() const { return facts_.empty(); }
  std::uint64_t index() const { return index_; }

 private:
  std::vector<fact> facts_;
  std::uint64_t index_ = 0;
};

}  // namespace troupe::state
