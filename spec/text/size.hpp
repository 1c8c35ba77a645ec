#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace troupe::spec {

// Bytes, from such as "512", "100GB" and "1.5 MiB".
std::optional<std::uint64_t> parse_size(std::string_view text);

}  // namespace troupe::spec
