// How an allocation's services stand. Their attendant publishes it in the allocation's entry.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "state/base/time.hpp"
#include "state/schema/records.pb.h"

namespace troupe::client {
struct entry;
}

namespace troupe::client::services {

enum class status : std::uint8_t { pending, passing, warning, critical };

// What a check found, at one try or in sum.
struct reading {
  status found = status::pending;
  std::string output;
  int http_status = 0;
  bool unanswered = false;  // Nothing was there to ask.
  bool operator==(const reading&) const = default;
};

struct check_state {
  std::string id;
  std::string name;
  std::string service;
  std::string task;          // Empty for a group's.
  bool gates_health = true;  // Its on_update is not "ignore".
  reading latest;
  instant since;
  bool operator==(const check_state&) const = default;
};

using instances = google::protobuf::RepeatedPtrField<pb::ServiceInstance>;
bool are_same(const instances& one, const instances& other);

struct standing {
  std::uint64_t job_revision = 0;
  instances listed;  // For the built-in registry.
  std::vector<check_state> checks;
  std::optional<instant> healthy_since;  // All are registered, and their checks allow it.
  bool is_in_consul = false;             // Consul answers, and may still hold some of them.
  bool operator==(const standing& other) const;
};

bool has_services(const entry& own);
// Whether the allocation's health watch is one that its checks have a say in.
bool watch_needs_checks(const entry& own);

}  // namespace troupe::client::services
