#pragma once

#include <optional>

#include "state/base/time.hpp"

namespace troupe::runtime {

// Brings a timer forward to `other`, if that is sooner.
inline void bring_forward(std::optional<instant>& due, std::optional<instant> other) {
  if (other && (!due || *other < *due)) due = other;
}

}  // namespace troupe::runtime
