// One check over time: its status, when to try it again, and when it calls for a restart. No I/O.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "actors/client/services/standing.hpp"

namespace troupe::client::services {

// Consul's words. Any other is pending.
status status_named(std::string_view name);
std::string name_of(status known);

class monitor {
 public:
  monitor(pb::ServiceCheck rules, status initial, instant now);

  const reading& state() const { return state_; }
  instant changed_at() const { return changed_at_; }
  instant due() const { return due_; }
  bool allows_health() const;

  // The result of one try, which counts towards the check's thresholds.
  void take(reading tried, instant now);
  // The state as another has worked it out, who also makes the tries.
  void adopt(reading told, instant now);

  // Says since when the tasks behind it have run, or that they do not. A new start makes it due.
  void follow(std::optional<instant> running_since, instant now);
  // When its check_restart will call for a restart, if nothing changes. Ask after each change.
  std::optional<instant> restart_at(instant now);

 private:
  bool calls_for_restart(status found) const;
  instant grace_end() const;

  pb::ServiceCheck rules_;
  reading state_;
  instant changed_at_;
  instant made_at_;
  instant due_;
  duration retry_delay_{};
  int successes_ = 0;
  int failures_ = 0;
  std::optional<instant> running_since_;
  std::optional<instant> failing_since_;  // Never within the grace period.
  std::optional<int> strikes_;  // Failed tries since then. Unset if another makes the tries.
};

}  // namespace troupe::client::services
