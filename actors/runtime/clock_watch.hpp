#pragma once

#include <optional>
#include <utility>

#include "actors/runtime/system.hpp"

namespace troupe::runtime {

// Notices that the wall clock has been set. An actor that measures a silence adds the step to the
// instants that it holds, so that only time which has really passed counts.
class clock_watch {
 public:
  struct reading {
    instant now;
    duration step;  // Since the last reading. Negative if the clock went back.
  };

  reading read(const system& actors) {
    // A thread that is held up between the two readings has seen no step.
    constexpr auto tolerance = std::chrono::milliseconds(100);
    while (true) {
      const auto before = actors.monotonic_now();
      const auto now = actors.now();
      if (actors.monotonic_now() - before > tolerance) continue;
      const auto origin = now - before;
      const auto step = origin - std::exchange(origin_, origin).value_or(origin);
      return {now, std::chrono::abs(step) > tolerance ? step : duration()};
    }
  }

 private:
  std::optional<instant> origin_;  // The wall clock's time at the monotonic clock's zero.
};

}  // namespace troupe::runtime
