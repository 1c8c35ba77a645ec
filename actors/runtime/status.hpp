// What can be seen of actors from outside, without asking them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "state/base/time.hpp"

namespace troupe::runtime {

// How a shell says that it stands. Both texts must last as long as the program, which also keeps
// users' data, and so their secrets, out of them.
struct standing {
  const char* state = nullptr;
  const char* waits_for = nullptr;  // Such as "the placer"; null if it waits for nothing.
  instant since;                    // Of the wait. Unset for when it is first shown.
};

// A message that was handled, or several of one sort in a row.
struct happening {
  instant at;  // Of the last.
  std::string_view message;
  int times = 1;
  std::string_view became;  // The state that it led to; empty if it stayed the same.
};

struct actor_status {
  std::string key;
  std::uint64_t mailbox = 0;
  std::optional<instant> crowded_since;  // Set while the mailbox holds `crowd` or more.

  // The figures go on across restarts.
  instant started;
  std::uint64_t messages = 0;
  duration busy{};
  duration queued{};  // The sum of its messages' times in the mailbox, to a few milliseconds each.
  double rate = 0;    // Messages a second, lately.
  double load = 0;    // The share of the time that it was busy, lately.

  std::string_view handling;  // The message in hand; empty while it is idle.
  instant since;              // When it took that, or finished the last.
  std::optional<instant> timer;

  std::string_view state;
  std::string_view waits_for;
  instant waiting_since;

  std::uint64_t restarts = 0;
  int failures_in_a_row = 0;
  bool quarantined = false;  // It keeps failing, and is tried only at long intervals.
  std::string last_failure;
  instant failed_at;
  std::optional<instant> restart_at;  // Set while it is down.

  std::vector<happening> recent;  // Oldest first. Only roster::find fills it.

  static constexpr std::uint64_t crowd = 100;
};

// Of one kind. The last three only grow, and include actors that have retired.
struct kind_totals {
  std::uint64_t actors = 0;
  std::uint64_t quarantined = 0;
  std::uint64_t mailbox = 0;
  std::uint64_t messages = 0;
  std::uint64_t restarts = 0;
  duration busy{};
};

}  // namespace troupe::runtime
