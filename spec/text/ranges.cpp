#include "spec/text/ranges.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "spec/text/words.hpp"

namespace troupe::spec {

result<std::vector<int>> parse_ranges(std::string_view text) {
  std::vector<std::pair<int, int>> ranges;
  for (const std::string_view piece : split(text, ",")) {
    if (trim(piece).empty()) continue;
    const std::vector<std::string_view> ends = split(piece, "-");
    const auto first = parse_integer<std::uint16_t>(trim(ends.front()));
    const auto last = parse_integer<std::uint16_t>(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *first > *last) {
      return fail(fault::invalid,
                  R"({:?} is not a number up to 65535 or a rising range such as "8000-8100")",
                  trim(piece));
    }
    ranges.emplace_back(*first, *last);
  }
  std::ranges::sort(ranges);
  std::vector<int> numbers;
  for (const auto& [first, last] : ranges) {
    const int start = numbers.empty() ? first : std::max(first, numbers.back() + 1);
    for (int number = start; number <= last; ++number) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace troupe::spec
