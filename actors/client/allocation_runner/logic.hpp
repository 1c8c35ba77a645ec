// What should be true of one allocation now: its orders to its tasks, its health and its report.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "actors/client/allocation_runner/lifecycle.hpp"
#include "state/base/result.hpp"

namespace troupe::client::allocation_runner {

// Where the data of the previous allocation may be.
enum class disk_place : std::uint8_t { nowhere, here, elsewhere };

enum class transfer : std::uint8_t { none, fetch, move };

struct situation {
  bool informed = false;  // The servers have confirmed its assignment since the client started.
  std::string awaited;    // An allocation on this node that has to end first.
  disk_place disk = disk_place::nowhere;
  transfer under_way = transfer::none;
  instant fetch_again_at;
  duration migrate_deadline{};
  std::uint64_t sequence = 0;  // For a new report.
  instant now;
};

struct step {
  bool changed = false;  // The entry's progress is a new one.
  orders given;
  transfer begin = transfer::none;
  duration fetch_for{};
  std::optional<instant> wake_at;
};

// Changes only the entry's progress, its wait and `cleared`.
step decide(entry& own, const situation& around);

// Ends the wait for the previous allocation's data. A note says why it came to nothing.
void settle_disk(entry& own, const std::string& note);

// An operator's request. An empty `task` means those that are running, or with `all_tasks` all.
result<> request_restart(entry& own, const std::string& task, bool all_tasks);

// Whether the allocation has to wait for another on this node to end.
bool must_await(const entry& own, const entry& predecessor);

}  // namespace troupe::client::allocation_runner
