// What a node does for its work besides running it. Each duty is a kind of actor: an attendant.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "actors/client/wait.hpp"
#include "drivers/task/launch.hpp"

namespace troupe::client {

enum class duty : std::uint8_t {
  // For the node.
  consul,
  vault,
  // For an allocation.
  network,
  services,
  // For a task, whose start waits for each in this order.
  identity,
  vault_token,
  artifacts,
  templates,
};

// The actors' kind, such as "vault-token".
std::string_view name_of(duty kind);
std::vector<duty> duties_for(const pb::TaskGroup& group);
std::vector<duty> duties_for(const pb::Task& task);

struct setback {
  std::string event_type = "Setup Failure";
  std::string message;
  bool recoverable = false;  // Whether the restart policy may try again.
  bool operator==(const setback&) const = default;
};

// How an attendant's work stands. It is worked out again after a restart.
struct provision {
  std::uint64_t run = 0;  // Of its task. `ready` and `failed` hold only for that one.
  bool ready = false;
  bool released = false;
  std::optional<setback> failed;
  std::optional<wait> waiting;
  drivers::variables environment;  // Added to the task's.
  drivers::variables tokens;       // For later attendants, and never shown.
  bool operator==(const provision&) const = default;
};
using provisions = std::map<duty, provision>;

const provision& provision_of(const provisions& all, duty kind);

}  // namespace troupe::client
