#include "spec/cron/expression.hpp"

#include <algorithm>
#include <array>

#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

constexpr int days_in_week = 7;

struct unit {
  std::string_view name;
  int lowest;
  int highest;
  std::string_view words;  // From the lowest value. The first three letters of each will do.
};

constexpr unit second{"second", 0, 59};
constexpr unit minute{"minute", 0, 59};
constexpr unit hour{"hour", 0, 23};
constexpr unit day_of_month{"day of the month", 1, 31};
constexpr unit month{
    "month", 1, 12,
    "january february march april may june july august september october november december"};
constexpr unit weekday{"day of the week", 0, 7,  // Sunday is both 0 and 7.
                       "sunday monday tuesday wednesday thursday friday saturday"};
constexpr unit year{"year", cron_expression::first_year, cron_expression::last_year};

constexpr auto shortcuts = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
    {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"},
    {"@daily", "0 0 * * *"},
    {"@hourly", "0 * * * *"},
});

bool has(const cron_expression::values& set, std::int64_t bit) {
  return set[static_cast<std::size_t>(bit)];
}
bool is_any(std::string_view text) { return text == "*" || text == "?"; }

// Counted from the unit's lowest value.
result<std::size_t> parse_value(std::string_view text, const unit& in) {
  const std::vector<std::string_view> names = words(in.words);
  const auto named = std::ranges::find_if(
      names, [&](std::string_view name) { return text == name || text == name.substr(0, 3); });
  if (named != names.end()) return named - names.begin();
  const auto number = parse_integer<int>(text);
  if (number && *number >= in.lowest && *number <= in.highest) return *number - in.lowest;
  return fail(fault::invalid, "the {} is {:?}, but must be from {} to {}", in.name, text, in.lowest,
              in.highest);
}

// One of "*", "5", "1-5" and "22-2", with or without a step such as "/2".
result<> add_range(std::string_view item, const unit& in, cron_expression::values& into) {
  const std::vector<std::string_view> parts = split(item, "/");
  const std::vector<std::string_view> ends = split(parts.front(), "-");
  const auto size = static_cast<std::size_t>(in.highest - in.lowest) + 1;
  const std::size_t step = parts.size() == 1 ? 1 : parse_integer<std::size_t>(parts[1]).value_or(0);
  if (parts.size() > 2 || ends.size() > 2 || step == 0 || step > size) {
    return fail(fault::invalid, "{:?} is not a value, range or step for the {}", item, in.name);
  }
  const std::size_t cycle = &in == &weekday ? days_in_week : size;
  const result<std::size_t> first = is_any(parts.front()) ? 0 : parse_value(ends.front(), in);
  if (!first) return fail(first);
  const bool open_ended = is_any(parts.front()) || (ends.size() == 1 && parts.size() == 2);
  const result<std::size_t> last =
      open_ended ? std::max(cycle - 1, *first) : parse_value(ends.back(), in);
  if (!last) return fail(last);
  if (*last < *first && &in == &year)
    return fail(fault::invalid, "the years {:?} run backwards", item);
  for (std::size_t at = *first; at <= *last + (*last < *first ? cycle : 0); at += step)
    into.set(at % cycle);
  return {};
}

int weekday_of(absl::CivilDay day) {
  return (static_cast<int>(absl::GetWeekday(day)) + 1) % days_in_week;  // Abseil starts on Monday.
}

absl::CivilDay last_of_month(absl::CivilDay day) {
  return absl::CivilDay(absl::CivilMonth(day) + 1) - 1;
}

// Never in another month.
absl::CivilDay nearest_workday(absl::CivilDay day) {
  if (absl::GetWeekday(day) == absl::Weekday::saturday) return day.day() == 1 ? day + 2 : day - 1;
  if (absl::GetWeekday(day) == absl::Weekday::sunday)
    return day == last_of_month(day) ? day - 2 : day + 1;
  return day;
}

}  // namespace

result<> cron_expression::add_day(std::string_view item) {
  if (item == "l" || item == "lw") {
    (item == "l" ? last_day_ : last_workday_) = true;
    return {};
  }
  if (!item.ends_with('w')) return add_range(item, day_of_month, days_);
  return parse_value(item.substr(0, item.size() - 1), day_of_month).map([this](std::size_t day) {
    near_workdays_.set(day);
  });
}

result<> cron_expression::add_weekday(std::string_view item) {
  constexpr std::size_t most_weeks = 5;
  const std::size_t mark = item.ends_with('l') ? item.size() - 1 : item.find('#');
  if (mark == std::string_view::npos) return add_range(item, weekday, weekdays_);
  const result<std::size_t> day = parse_value(item.substr(0, mark), weekday);
  if (!day) return fail(day);
  if (item[mark] == 'l') {
    last_weekdays_.set(*day % days_in_week);
    return {};
  }
  const std::size_t week = parse_integer<std::size_t>(item.substr(mark + 1)).value_or(0);
  if (week < 1 || week > most_weeks)
    return fail(fault::invalid, "the week in {:?} must be from 1 to 5", item);
  nth_weekdays_.set((week - 1) * days_in_week + *day % days_in_week);
  return {};
}

result<cron_expression> cron_expression::parse(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  const auto* shortcut =
      std::ranges::find(shortcuts, lower, [](const auto& each) { return each.first; });
  std::vector<std::string_view> fields =
      words(shortcut == shortcuts.end() ? lower : shortcut->second);
  if (fields.size() == 5) fields.emplace_back("*");
  if (fields.size() == 6) fields.emplace(fields.begin(), "0");
  if (fields.size() != 7) {
    return fail(fault::invalid,
                "it must have 5 to 7 fields, or be @hourly, @daily, @weekly, @monthly or @yearly");
  }

  cron_expression parsed;
  parsed.any_day_ = is_any(fields[3]);
  parsed.any_weekday_ = is_any(fields[5]);
  const auto add = [&](std::size_t position, std::string_view item) {
    switch (position) {
      case 0:
        return add_range(item, second, parsed.seconds_);
      case 1:
        return add_range(item, minute, parsed.minutes_);
      case 2:
        return add_range(item, hour, parsed.hours_);
      case 3:
        return parsed.add_day(item);
      case 4:
        return add_range(item, month, parsed.months_);
      case 5:
        return parsed.add_weekday(item);
      default:
        return add_range(item, year, parsed.years_);
    }
  };
  for (std::size_t position = 0; position < fields.size(); ++position) {
    for (const std::string_view item : split(fields[position], ",")) {
      if (const result<> added = add(position, item); !added) return fail(added);
    }
  }
  return parsed;
}

bool cron_expression::matches_day(absl::CivilDay day) const {
  const absl::CivilDay last = last_of_month(day);
  if (has(days_, day.day() - 1) || (last_day_ && day == last)) return true;
  if (last_workday_ && day == nearest_workday(last)) return true;
  if (near_workdays_.none()) return false;
  for (absl::CivilDay near = day - 2; near <= day + 2; ++near) {
    if (has(near_workdays_, near.day() - 1) && nearest_workday(near) == day) return true;
  }
  return false;
}

bool cron_expression::matches_weekday(absl::CivilDay day) const {
  const int number = weekday_of(day);
  return has(weekdays_, number) ||
         (has(last_weekdays_, number) && day + days_in_week > last_of_month(day)) ||
         has(nth_weekdays_, (day.day() - 1) / days_in_week * days_in_week + number);
}

std::optional<absl::CivilSecond> cron_expression::next(absl::CivilSecond from) const {
  // With both restricted, either is enough.
  const auto runs_on = [this](absl::CivilDay day) {
    if (any_day_ || any_weekday_) return any_day_ ? matches_weekday(day) : matches_day(day);
    return matches_day(day) || matches_weekday(day);
  };
  for (from = std::max(from, absl::CivilSecond(first_year)); from.year() <= last_year;) {
    if (!has(years_, from.year() - first_year)) {
      from = absl::CivilYear(from) + 1;
    } else if (!has(months_, from.month() - 1)) {
      from = absl::CivilMonth(from) + 1;
    } else if (!runs_on(absl::CivilDay(from))) {
      from = absl::CivilDay(from) + 1;
    } else if (!has(hours_, from.hour())) {
      from = absl::CivilHour(from) + 1;
    } else if (!has(minutes_, from.minute())) {
      from = absl::CivilMinute(from) + 1;
    } else if (!has(seconds_, from.second())) {
      ++from;
    } else {
      return from;
    }
  }
  return std::nullopt;
}

}  // namespace troupe::spec
