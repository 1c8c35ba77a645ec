#include "actors/client/task_runner/restart_policy.hpp"

#include "spec/text/duration.hpp"

namespace troupe::client::task_runner {

restart_verdict count_attempt(pb::LocalTask& record, const pb::RestartPolicy& policy, instant now,
                              entropy& random) {
  const duration interval(policy.interval());
  if (now - from_nanos(record.interval_began_at()) > interval) {
    record.set_interval_began_at(to_nanos(now));
    record.set_attempts(0);
  }
  record.set_attempts(record.attempts() + 1);

  if (record.attempts() <= policy.attempts()) {
    // Up to a quarter more, so that tasks which fail together do not return together.
    const auto jitter = random.next() % (static_cast<std::uint64_t>(policy.delay() / 4) + 1);
    return {.delay = duration(policy.delay() + static_cast<std::int64_t>(jitter)),
            .reason = "Restart within policy"};
  }
  if (policy.mode() == "delay") {
    return {.delay = interval - (now - from_nanos(record.interval_began_at())),
            .reason = "No attempts are left, so it waits for the interval to end"};
  }
  if (policy.attempts() <= 0) return {.reason = "Policy allows no restarts"};
  return {.reason = fmt::format("Exceeded allowed attempts {} in interval {} and mode is \"fail\"",
                                policy.attempts(), spec::format_duration(interval))};
}

}  // namespace troupe::client::task_runner
