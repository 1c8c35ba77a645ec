// Durations as Go writes them: "1h30m", "1.5s", "250ms".
#pragma once

#include <string>
#include <string_view>

#include "state/base/result.hpp"
#include "state/base/time.hpp"

namespace troupe::spec {

result<duration> parse_duration(std::string_view text);

// Such as "0s", "1.5ms" and "1h0m0s".
std::string format_duration(duration length);

}  // namespace troupe::spec
