#include "drivers/base/kernel_text.hpp"

#include <algorithm>
#include <charconv>

#include "spec/text/file.hpp"

namespace troupe::drivers {

std::string read_text(const std::string& path) { return spec::read_file(path).value_or(""); }

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const auto length = std::min(text.find_first_of(separators), text.size());
    if (length > 0) parts.push_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return parts;
}

std::string_view labelled(std::string_view text, std::string_view label) {
  while (!text.empty()) {
    auto line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.empty() || !line.starts_with(label)) continue;
    line.remove_prefix(std::min(line.find_first_not_of(" \t:=\"", label.size()), line.size()));
    return line.substr(0, line.find_last_not_of(" \t\"") + 1);
  }
  return {};
}

std::uint64_t leading_number(std::string_view text) {
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace troupe::drivers
