#pragma once

#include <string_view>
#include <vector>

#include "state/base/result.hpp"

namespace troupe::spec {

// The ports or cores in a list such as "22,8000-8100": sorted, without repeats, each at most 65535.
result<std::vector<int>> parse_ranges(std::string_view text);

}  // namespace troupe::spec
