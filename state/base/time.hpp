#pragma once

#include <chrono>
#include <cstdint>

namespace troupe {

using duration = std::chrono::nanoseconds;
using instant = std::chrono::sys_time<duration>;

// Records hold instants as Unix nanoseconds.
constexpr std::int64_t to_nanos(instant time) { return time.time_since_epoch().count(); }
constexpr instant from_nanos(std::int64_t nanos) { return instant(duration(nanos)); }

}  // namespace troupe
