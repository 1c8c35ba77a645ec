#include "actors/client/services/monitor.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace troupe::client::services {
namespace {

using namespace std::chrono_literals;

constexpr std::array<std::string_view, 4> status_names{"pending", "passing", "warning", "critical"};
constexpr duration first_retry_delay = 20ms;
// How long it may take to hear of the last try, when another makes them.
constexpr duration news_delay = 1500ms;

int one_more(int count) { return count < std::numeric_limits<int>::max() ? count + 1 : count; }

}  // namespace

status status_named(std::string_view name) {
  const auto* found = std::ranges::find(status_names, name);
  return static_cast<status>(found != status_names.end() ? found - status_names.begin() : 0);
}

std::string name_of(status known) {
  return std::string(status_names.at(static_cast<std::size_t>(known)));
}

monitor::monitor(pb::ServiceCheck rules, status initial, instant now)
    : rules_(std::move(rules)),
      state_{.found = initial},
      changed_at_(now),
      made_at_(now),
      due_(now),
      retry_delay_(first_retry_delay) {}

bool monitor::allows_health() const {
  return state_.found == status::passing || rules_.on_update() == "ignore" ||
         (state_.found == status::warning && rules_.on_update() == "ignore_warnings");
}

void monitor::take(reading tried, instant now) {
  const bool failed = tried.found == status::critical;
  successes_ = failed ? 0 : one_more(successes_);
  failures_ = failed ? one_more(failures_) : 0;
  if (failed ? failures_ < rules_.failures_before_critical()
             : successes_ < rules_.success_before_passing()) {
    const bool warns = state_.found == status::passing && rules_.failures_before_warning() > 0 &&
                       failures_ >= rules_.failures_before_warning();
    tried.found = warns ? status::warning : state_.found;
  }

  // A task that is not listening yet is asked again sooner, or each start would cost an interval.
  const duration interval(rules_.interval());
  const bool is_in_use = state_.found == status::passing || state_.found == status::warning;
  retry_delay_ =
      tried.unanswered && !is_in_use ? std::min(retry_delay_ * 3 / 2, interval) : interval;
  due_ = now + retry_delay_;
  const bool counts = calls_for_restart(tried.found) && now >= grace_end();
  strikes_ = counts ? one_more(strikes_.value_or(0)) : 0;
  adopt(std::move(tried), now);
}

void monitor::adopt(reading told, instant now) {
  if (told == state_) return;
  state_ = std::move(told);
  changed_at_ = now;
}

void monitor::follow(std::optional<instant> running_since, instant now) {
  if (std::exchange(running_since_, running_since) == running_since) return;
  failing_since_.reset();
  if (strikes_) strikes_ = 0;
  if (!running_since) return;
  retry_delay_ = first_retry_delay;
  due_ = now;
}

bool monitor::calls_for_restart(status found) const {
  const auto& rule = rules_.check_restart();
  return rule.limit() > 0 && running_since_ &&
         (found == status::critical || (found == status::warning && !rule.ignore_warnings()));
}

instant monitor::grace_end() const {
  return later(std::max(running_since_.value_or(made_at_), made_at_),
               rules_.check_restart().grace());
}

// It takes both `limit` failures and the time that so many take, since early tries come faster.
std::optional<instant> monitor::restart_at(instant now) {
  if (!calls_for_restart(state_.found)) {
    failing_since_.reset();
    return std::nullopt;
  }
  if (!failing_since_) failing_since_ = std::max(now, grace_end());
  const std::int64_t limit = rules_.check_restart().limit();
  if (strikes_ && *strikes_ < limit) return std::nullopt;
  const auto most = std::numeric_limits<std::int64_t>::max() / std::max(rules_.interval(), 1L);
  const auto due = later(*failing_since_, std::min(limit - 1, most) * rules_.interval());
  return strikes_ || limit == 1 ? due : later(due, news_delay.count());
}

}  // namespace troupe::client::services
