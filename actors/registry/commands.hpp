// What the API may ask of the registry of node pools and scheduler settings.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "actors/runtime/receipt.hpp"
#include "state/records.hpp"

namespace troupe::registry {

struct put_pool {
  pb::NodePool pool;
};

// The caller has checked that no node or live job uses it.
struct delete_pool {
  std::string name;
};

// Fails with fault::conflict if check_index is stale.
struct configure_scheduler {
  pb::SchedulerConfig config;
  std::optional<std::uint64_t> check_index;
};

struct command {
  std::variant<put_pool, delete_pool, configure_scheduler> action;
  runtime::reply<runtime::receipt> reply;
};

}  // namespace troupe::registry
