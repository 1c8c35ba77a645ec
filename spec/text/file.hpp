#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "state/base/result.hpp"

namespace troupe::spec {

inline constexpr std::size_t max_file_bytes = std::size_t{16} << 20U;

// A whole job, variable or config file. Works on pipes too, such as /dev/stdin.
result<std::string> read_file(const std::filesystem::path& path);

}  // namespace troupe::spec
