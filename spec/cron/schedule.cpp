#include "spec/cron/schedule.hpp"

#include <absl/time/time.h>
#include <algorithm>

#include "spec/cron/expression.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

constexpr int max_expressions = 100;

result<absl::TimeZone> load_zone(const std::string& name) {
  absl::TimeZone zone = absl::UTCTimeZone();
  // Abseil would take a path to any file for a name, and it remembers each name that it is given.
  constexpr std::size_t longest = 64;
  const bool is_name =
      name.size() <= longest && !name.starts_with('/') && is_name_with("/_-+", name);
  if (name.empty() || (is_name && absl::LoadTimeZone(name, &zone))) return zone;
  return fail(fault::invalid, R"(time_zone {:?} is not a zone such as "Europe/Berlin")", name);
}

// When clocks change, an expression for every hour follows real time: it runs in both passes of a
// repeated hour and makes up nothing. One for certain hours runs once: in the first pass, or at the
// moment when its time was skipped.
absl::Time next_match(const cron_expression& cron, absl::TimeZone zone, absl::Time after) {
  using civil_time = absl::TimeZone::TimeInfo;
  const bool hourly = cron.runs_every_hour();
  absl::CivilSecond from = zone.At(after).cs;
  if (const civil_time now = zone.At(from); hourly && now.kind == civil_time::REPEATED) {
    from = zone.At(now.trans).cs;
  }
  absl::Time second_pass = absl::InfiniteFuture();
  for (auto match = cron.next(from); match; match = cron.next(*match + 1)) {
    const civil_time found = zone.At(*match);
    if (found.kind == civil_time::SKIPPED) {
      if (!hourly && found.trans > after) return found.trans;
    } else if (found.pre > after) {
      return std::min(found.pre, second_pass);
    } else if (hourly && found.post > after) {
      second_pass = std::min(found.post, second_pass);
    }
  }
  return second_pass;
}

}  // namespace

result<std::optional<instant>> next_launch(const pb::PeriodicConfig& periodic, instant after) {
  if (periodic.crons_size() > max_expressions) {
    return fail(fault::invalid, "crons holds more than {} expressions", max_expressions);
  }
  const result<absl::TimeZone> zone = load_zone(periodic.time_zone());
  if (!zone) return fail(zone);
  std::vector<std::string_view> texts(periodic.crons().begin(), periodic.crons().end());
  if (!periodic.cron().empty()) texts.emplace_back(periodic.cron());

  absl::Time first = absl::InfiniteFuture();
  for (const std::string_view text : texts) {
    const result<cron_expression> cron = cron_expression::parse(text);
    if (!cron) return fail(fault::invalid, "cron {:?}: {}", text, cron.error().message);
    first = std::min(first, next_match(*cron, *zone, absl::FromUnixNanos(to_nanos(after))));
  }
  if (first == absl::InfiniteFuture()) return std::nullopt;
  return from_nanos(absl::ToUnixNanos(first));
}

}  // namespace troupe::spec
