#include <absl/time/time.h>
#include <algorithm>
#include <array>

#include "spec/hcl/functions/function.hpp"
#include "spec/text/duration.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

// A moment, and the offset that it was written in.
struct timestamp {
  absl::Time moment;
  absl::TimeZone zone;

  [[nodiscard]] std::string format(const std::string& pattern) const {
    return absl::FormatTime(pattern, moment, zone);
  }
  [[nodiscard]] std::string offset() const {
    return zone == absl::UTCTimeZone() ? "Z" : format("%Ez");
  }
};

timestamp timestamp_of(const value& given) {
  const std::string text = given.to_text();
  absl::Time moment;
  absl::CivilSecond local;
  constexpr std::size_t local_length = std::string_view("2006-01-02T15:04:05").size();
  if (!absl::ParseTime(absl::RFC3339_full, text, &moment, nullptr) ||
      !absl::ParseCivilTime(text.substr(0, local_length), &local)) {
    given.reject_as("a timestamp such as 2024-05-01T12:00:00Z");
  }
  const auto offset = local - absl::ToCivilSecond(moment, absl::UTCTimeZone());
  return {moment, absl::FixedTimeZone(static_cast<int>(offset))};
}

std::string date_part(std::string_view token, const timestamp& time) {
  // Each short form is its doubled form without a leading zero.
  constexpr auto patterns = std::to_array<std::pair<std::string_view, const char*>>(
      {{"YYYY", "%E4Y"}, {"YY", "%y"}, {"MMMM", "%B"}, {"MMM", "%b"},    {"MM", "%m"}, {"M", "%m"},
       {"DD", "%d"},     {"D", "%d"},  {"EEEE", "%A"}, {"EEE", "%a"},    {"hh", "%H"}, {"h", "%H"},
       {"HH", "%I"},     {"H", "%I"},  {"mm", "%M"},   {"m", "%M"},      {"ss", "%S"}, {"s", "%S"},
       {"AA", "%p"},     {"aa", "%P"}, {"ZZZZ", "%z"}, {"ZZZZZ", "%Ez"}, {"ZZZ", "%z"}});
  if (token == "Z") return time.offset();
  if (token == "ZZZ" && time.offset() == "Z") return "UTC";
  for (const auto& [name, pattern] : patterns) {
    if (name != token) continue;
    const std::string text = time.format(pattern);
    return text.substr(token.size() == 1 && text.starts_with('0') ? 1 : 0);
  }
  reject({}, "{:?} is not a part of a date; put plain letters in single quotes", token);
}

value format_date(arguments given) {
  const std::string pattern = given[0].to_text();
  const timestamp time = timestamp_of(given[1]);
  std::string out;
  bool quoted = false;
  for (std::string_view rest = pattern; !rest.empty();) {
    std::size_t length = 1;
    if (rest.starts_with("''")) {
      out += '\'';
      length = 2;
    } else if (rest.front() == '\'') {
      quoted = !quoted;
    } else if (quoted || !spec::is_letter(rest.front())) {
      out += rest.front();
    } else {
      length = std::min(rest.find_first_not_of(rest.front()), rest.size());
      out += date_part(rest.substr(0, length), time);
    }
    rest.remove_prefix(length);
  }
  if (quoted) reject({}, "the pattern has a single quote that is never closed");
  return value(std::move(out));
}

value time_add(arguments given) {
  timestamp time = timestamp_of(given[0]);
  const result<duration> added = spec::parse_duration(given[1].to_text());
  if (!added) reject({}, "{}", added.error().message);
  time.moment += absl::FromChrono(*added);
  return value(time.format("%E4Y-%m-%dT%H:%M:%S") + time.offset());
}

constexpr auto table = std::to_array<function>({
    {"formatdate", 2, 2, format_date},
    {"timeadd", 2, 2, time_add},
});

}  // namespace

std::span<const function> date_functions() { return table; }

}  // namespace troupe::hcl
