// One cron expression, on the calendar alone: time zones are schedule.cpp's concern.
#pragma once

#include <absl/time/civil_time.h>
#include <bitset>
#include <optional>
#include <string_view>
#include <vector>

#include "state/base/result.hpp"

namespace troupe::spec {

class cron_expression {
 public:
  static constexpr int first_year = 1970;
  static constexpr int last_year = 2099;

  // Five fields run from minute to weekday, six add the year, and seven put seconds in front.
  static result<cron_expression> parse(std::string_view text);

  // The first match at or after `from`.
  [[nodiscard]] std::optional<absl::CivilSecond> next(absl::CivilSecond from) const;

  [[nodiscard]] bool runs_every_hour() const { return hours_.count() == 24; }

  // Bit 0 is a field's lowest value.
  using values = std::bitset<last_year - first_year + 1>;

 private:
  result<> add_day(std::string_view item);
  result<> add_weekday(std::string_view item);
  [[nodiscard]] bool matches_day(absl::CivilDay day) const;
  [[nodiscard]] bool matches_weekday(absl::CivilDay day) const;

  values seconds_, minutes_, hours_, days_, months_, weekdays_, years_;
  bool any_day_ = false;
  bool any_weekday_ = false;
  bool last_day_ = false;      // L
  bool last_workday_ = false;  // LW
  values near_workdays_;       // 15W
  values last_weekdays_;       // 5L
  values nth_weekdays_;        // 5#3, at bit 7 * (3 - 1) + 5
};

}  // namespace troupe::spec
