#include "spec/text/duration.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>

namespace troupe::spec {
namespace {

struct unit {
  std::string_view name;
  std::uint64_t nanos;
};

constexpr unit microsecond{"µs", 1'000};
constexpr unit millisecond{"ms", 1'000'000};
constexpr unit second{"s", 1'000'000'000};
constexpr unit minute{"m", 60 * second.nanos};
constexpr unit hour{"h", 60 * minute.nanos};
constexpr std::array units{
    unit{"ns", 1}, unit{"us", 1'000}, unit{"μs", 1'000}, microsecond, millisecond, second, minute,
    hour};

std::string_view take(std::string_view& text, std::size_t length) {
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(taken.size());
  return taken;
}

std::string with_fraction(std::uint64_t nanos, const unit& in) {
  // Adding one unit keeps the fraction's leading zeros.
  std::string fraction = std::to_string(nanos % in.nanos + in.nanos).substr(1);
  fraction.erase(fraction.find_last_not_of('0') + 1);
  return fmt::format("{}{}{}{}", nanos / in.nanos, fraction.empty() ? "" : ".", fraction, in.name);
}

}  // namespace

result<duration> parse_duration(std::string_view text) {
  constexpr std::string_view digits = "0123456789.";
  std::string_view rest = text;
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) rest.remove_prefix(1);
  if (rest == "0") return duration::zero();

  long double total = 0;
  while (true) {
    const std::string_view number = take(rest, rest.find_first_not_of(digits));
    const auto* found =
        std::ranges::find(units, take(rest, rest.find_first_of(digits)), &unit::name);
    long double amount = 0;
    const auto parsed = std::from_chars(number.begin(), number.end(), amount);
    if (parsed.ec != std::errc() || parsed.ptr != number.end() || found == units.end()) {
      return fail(fault::invalid,
                  R"({:?} is not a duration such as "30s" or "1h30m" (units: ns, us, ms, s, m, h))",
                  text);
    }
    total += std::round(amount * static_cast<long double>(found->nanos));
    if (rest.empty()) break;
  }
  if (total > static_cast<long double>(std::numeric_limits<std::int64_t>::max())) {
    return fail(fault::invalid, "{:?} is longer than the longest duration, about 292 years", text);
  }
  return duration(static_cast<std::int64_t>(negative ? -total : total));
}

std::string format_duration(duration length) {
  if (length == duration::zero()) return "0s";
  const bool negative = length < duration::zero();
  const auto bits = static_cast<std::uint64_t>(length.count());
  const std::uint64_t nanos = negative ? 0 - bits : bits;
  std::string text = negative ? "-" : "";
  if (nanos < microsecond.nanos) return fmt::format("{}{}ns", text, nanos);
  if (nanos < millisecond.nanos) return text + with_fraction(nanos, microsecond);
  if (nanos < second.nanos) return text + with_fraction(nanos, millisecond);
  if (nanos >= hour.nanos) text += fmt::format("{}h", nanos / hour.nanos);
  if (nanos >= minute.nanos) text += fmt::format("{}m", nanos % hour.nanos / minute.nanos);
  return text + with_fraction(nanos % minute.nanos, second);
}

}  // namespace troupe::spec
