// Reading the small text files of /proc, /sys and /etc.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::drivers {

// Empty if the file cannot be read, as when its process has gone.
std::string read_text(const std::string& path);

// The parts between any of the `separators`, leaving out empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators = " \t\n");

// The rest of the first line that starts with `label`, without separators and quotes around it.
std::string_view labelled(std::string_view text, std::string_view label);

// The number that the text starts with, or 0.
std::uint64_t leading_number(std::string_view text);

}  // namespace troupe::drivers
