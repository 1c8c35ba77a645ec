#pragma once

#include <string>
#include <variant>

#include "actors/runtime/news.hpp"
#include "actors/runtime/receipt.hpp"
#include "state/schema/session.pb.h"

namespace troupe::allocation {

struct report {
  std::string node_id;  // Whose stream it came on.
  pb::Report content;
  runtime::reply<runtime::receipt> reply;
};

// All that an allocation's node has to say to it. A node whose record is gone is down.
struct notice {
  pb::NodeStatus status = pb::NODE_READY;
  pb::Eviction eviction = pb::EVICTION_NONE;
  std::string preempted_by;
  bool operator==(const notice&) const = default;
};

// An operator takes an instance out of the registry, until its client registers it anew.
struct delete_service {
  std::string instance_id;
  runtime::reply<runtime::receipt> reply;
};

// The news holds its placement.
using message = std::variant<runtime::news, report, notice, delete_service>;

}  // namespace troupe::allocation
