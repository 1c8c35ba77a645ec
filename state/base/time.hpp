#pragma once

#include <chrono>
#include <cstdint>

namespace troupe {

using duration = std::chrono::nanoseconds;
using instant = std::chrono::sys_time<duration>;

// Records hold instants as Unix nanoseconds.
constexpr std::int64_t to_nanos(instant time) { return time.time_since_epoch().count(); }
constexpr instant from_nanos(std::int64_t nanos) { return instant(duration(nanos)); }

// Adds a duration that a user chose, stopping at the end of time instead of overflowing.
constexpr instant later(instant start, std::int64_t nanos) {
  return duration(nanos) > instant::max() - start ? instant::max() : start + duration(nanos);
}

}  // namespace troupe
