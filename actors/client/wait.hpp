#pragma once

#include <optional>
#include <string>

#include "state/base/time.hpp"

namespace troupe::client {

// Why something on this node has not started or finished yet.
struct wait {
  std::string task;  // Empty for the allocation as a whole.
  std::string reason;
  std::optional<instant> until;
  bool operator==(const wait&) const = default;
};

// Brings a timer forward to `other`, if that is sooner.
inline void bring_forward(std::optional<instant>& due, std::optional<instant> other) {
  if (other && (!due || *other < *due)) due = other;
}

}  // namespace troupe::client
