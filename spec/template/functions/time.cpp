// Go's times, durations and layouts.
#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <algorithm>
#include <array>

#include "spec/template/functions/function.hpp"
#include "spec/template/print.hpp"
#include "spec/text/duration.hpp"
#include "spec/text/words.hpp"

namespace troupe::templating {
namespace {

constexpr std::string_view rfc3339 = "2006-01-02T15:04:05Z07:00";

// The parts of Go's reference time, each before those that it starts with, in strftime's terms.
// A leading "-" leaves out the padding.
constexpr auto layout_parts = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"January", "%B"}, {"Jan", "%b"},   {"Monday", "%A"},  {"Mon", "%a"},   {"MST", "%Z"},
     {"2006", "%E4Y"},  {"002", "%j"},   {"01", "%m"},      {"02", "%d"},    {"03", "%I"},
     {"04", "%M"},      {"05", "%S"},    {"06", "%y"},      {"15", "%H"},    {"_2", "%e"},
     {"1", "-%m"},      {"2", "-%d"},    {"3", "-%I"},      {"4", "-%M"},    {"5", "-%S"},
     {"PM", "%p"},      {"pm", "%P"},    {"-07:00", "%Ez"}, {"-0700", "%z"}, {"-07", "%:::z"},
     {"Z07:00", "%Ez"}, {"Z0700", "%z"}, {"Z07", "%:::z"}});

value make_time(absl::Time time, const std::string& zone);

absl::Time time_of(const value& given) {
  if (!given.is(value::kind::record)) return absl::FromUnixSeconds(given.integer());
  return absl::FromUnixSeconds(given["seconds"].integer()) +
         absl::Nanoseconds(given["nanos"].integer());
}

// An unknown zone is UTC, as in Sprig. A name that could be any file's path is unknown.
absl::TimeZone zone_of(const std::string& name) {
  spend(16);
  absl::TimeZone zone;
  if (name == "Local") return absl::LocalTimeZone();
  if (!name.starts_with('/') && name.find_first_of(".:") == name.npos && name.size() < 64) {
    absl::LoadTimeZone(name, &zone);
  }
  return zone;
}

// Takes ".000" or ".999", of any length, if the layout starts with one.
bool take_fraction(std::string_view& layout, absl::Duration fraction, std::string& out) {
  if (layout.size() < 2 || (layout[0] != '.' && layout[0] != ',')) return false;
  const char style = layout[1];
  const std::size_t end = std::min(layout.find_first_not_of(style, 1), layout.size());
  if ((style != '0' && style != '9') || (end < layout.size() && spec::is_digit(layout[end])))
    return false;
  std::string digits = fmt::format("{:09}", absl::ToInt64Nanoseconds(fraction)).substr(0, end - 1);
  if (style == '9') digits.erase(digits.find_last_not_of('0') + 1);
  if (!digits.empty()) out += layout[0] + digits;
  layout.remove_prefix(end);
  return true;
}

std::string laid_out(absl::Time time, const std::string& zone_name, std::string_view layout) {
  const absl::TimeZone zone = zone_of(zone_name);
  const auto civil = zone.At(time);
  std::string out;
  while (!layout.empty()) {
    spend(4);
    if (take_fraction(layout, civil.subsecond, out)) continue;
    const auto* part = std::ranges::find_if(layout_parts, [&](const auto& each) {
      return layout.starts_with(each.first) && !layout.starts_with("_2006");
    });
    if (part == layout_parts.end()) {
      out += layout.front();
      layout.remove_prefix(1);
      continue;
    }
    const bool is_bare = part->second.starts_with('-');
    std::string text = absl::FormatTime(std::string(part->second.substr(is_bare)), time, zone);
    if (is_bare && text.starts_with('0')) text.erase(0, 1);
    out += part->first.starts_with('Z') && civil.offset == 0 ? "Z" : text;
    layout.remove_prefix(part->first.size());
  }
  return out;
}

std::string in_own_zone(const value& time, std::string_view layout) {
  return laid_out(time_of(time), time["zone"].string(), layout);
}

std::int64_t nanos_of(const std::string& text) {
  const auto length = spec::parse_duration(text);
  if (!length) reject(R"(the text is not a duration such as "1h30m")");
  return length->count();
}

value shifted(const value& time, std::int64_t nanos) {
  return make_time(time_of(time) + absl::Nanoseconds(nanos), time["zone"].string());
}

constexpr auto time_methods = std::to_array<function>({
    {"Add", 1, 1, [](arguments a) { return shifted(a[0], a.integer(1)); }},
    {"After", 1, 1, [](arguments a) -> value { return time_of(a[0]) > time_of(a[1]); }},
    {"Before", 1, 1, [](arguments a) -> value { return time_of(a[0]) < time_of(a[1]); }},
    {"Format", 1, 1, [](arguments a) -> value { return in_own_zone(a[0], a.text(1)); }},
    {"IsZero", 0, 0, [](arguments a) -> value { return time_of(a[0]) == absl::UniversalEpoch(); }},
    {"Local", 0, 0, [](arguments a) { return make_time(time_of(a[0]), "Local"); }},
    {"Sub", 1, 1,
     [](arguments a) {
       return duration_value(absl::ToInt64Nanoseconds(time_of(a[0]) - time_of(a[1])));
     }},
    {"Time", 0, 0, [](arguments a) { return a[0]; }},
    {"UTC", 0, 0, [](arguments a) { return make_time(time_of(a[0]), "UTC"); }},
    {"Unix", 0, 0, [](arguments a) { return a[0]["seconds"]; }},
    {"UnixMilli", 0, 0, [](arguments a) -> value { return absl::ToUnixMillis(time_of(a[0])); }},
    {"UnixNano", 0, 0, [](arguments a) -> value { return absl::ToUnixNanos(time_of(a[0])); }},
    {"Year", 0, 0, [](arguments a) -> value { return std::stoll(in_own_zone(a[0], "2006")); }},
});

constexpr type time_type{
    .name = "time.Time",
    .methods = time_methods,
    .text =
        [](const value& it) { return in_own_zone(it, "2006-01-02 15:04:05.999999999 -0700 MST"); },
    .encoded =
        [](const value& it) { return in_own_zone(it, "2006-01-02T15:04:05.999999999Z07:00"); }};

value make_time(absl::Time time, const std::string& zone) {
  const std::int64_t seconds = absl::ToUnixSeconds(time);
  return {time_type,
          {{"seconds", seconds},
           {"nanos", absl::ToInt64Nanoseconds(time - absl::FromUnixSeconds(seconds))},
           {"zone", zone}}};
}

constexpr auto duration_methods = std::to_array<function>({
    {"Hours", 0, 0, [](arguments a) -> value { return a[0].real() / 3600e9; }},
    {"Milliseconds", 0, 0, [](arguments a) -> value { return a.integer(0) / 1'000'000; }},
    {"Minutes", 0, 0, [](arguments a) -> value { return a[0].real() / 60e9; }},
    {"Nanoseconds", 0, 0, [](arguments a) -> value { return a.integer(0); }},
    {"Seconds", 0, 0, [](arguments a) -> value { return a[0].real() / 1e9; }},
});

constexpr type duration_type{
    .name = "time.Duration", .methods = duration_methods, .text = [](const value& it) {
      return spec::format_duration(duration(it.integer()));
    }};

value timestamp(arguments given) {
  const std::string layout = given.text_or(0, rfc3339);
  if (layout == "unix") return std::to_string(absl::ToUnixSeconds(absl::Now()));
  return laid_out(absl::Now(), "UTC", layout);
}

value date(arguments given) {
  return laid_out(time_of(given[1]), given.text_or(2, "Local"), given.text(0));
}

value seconds_as_text(arguments given) {
  return sprint(duration_value(absl::ToInt64Nanoseconds(absl::Seconds(loose_integer(given[0])))));
}

constexpr auto table = std::to_array<function>({
    {"timestamp", 0, 1, timestamp},

    {"sprig_date", 2, 2, date},
    {"sprig_dateInZone", 3, 3, date},
    {"sprig_dateModify", 2, 2, [](arguments a) { return shifted(a[1], nanos_of(a.text(0))); }},
    {"sprig_duration", 1, 1, seconds_as_text},
    {"sprig_htmlDate", 1, 1,
     [](arguments a) -> value { return laid_out(time_of(a[0]), "Local", "2006-01-02"); }},
    {"sprig_now", 0, 0, [](arguments) { return make_time(absl::Now(), "Local"); }},
    {"sprig_unixEpoch", 1, 1,
     [](arguments a) -> value { return std::to_string(absl::ToUnixSeconds(time_of(a[0]))); }},
});

}  // namespace

value time_value(std::int64_t unix_nanos) {
  return make_time(absl::FromUnixNanos(unix_nanos), "Local");
}

value time_value(const std::string& text) {
  absl::Time time;
  return absl::ParseTime(absl::RFC3339_full, text, &time, nullptr) ? make_time(time, "UTC")
                                                                   : value();
}

value duration_value(std::int64_t nanos) { return value(nanos).as(duration_type); }

std::span<const function> time_functions() { return table; }

}  // namespace troupe::templating
