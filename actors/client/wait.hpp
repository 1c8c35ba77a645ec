#pragma once

#include <optional>
#include <string>

#include "actors/runtime/due.hpp"

namespace troupe::client {

using runtime::bring_forward;

// Why something on this node has not started or finished yet.
struct wait {
  std::string task;    // Empty for the allocation as a whole.
  std::string reason;  // It reads after "because".
  std::optional<instant> until;
  std::string remedy;  // What an operator can do, as a sentence; empty if it is best to wait.
  instant since;       // The runners fill it in.
  bool operator==(const wait&) const = default;
};

// Dates a wait from now, unless it goes on from the one before.
inline void keep_since(std::optional<wait>& next, const std::optional<wait>& before, instant now) {
  if (next) next->since = before && before->reason == next->reason ? before->since : now;
}

}  // namespace troupe::client
