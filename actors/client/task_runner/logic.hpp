// The life of one task.
//
//   waiting --> preparing --> starting --> running --> stopping --> dead
//      ^____________|____________|____________|___________|
//                a restart, by policy or on request
//
// A task with no attendants skips `preparing`. That, `starting` and `stopping` are stored before
// anything is done for them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "actors/client/entry.hpp"
#include "drivers/task/driver.hpp"
#include "state/base/entropy.hpp"

namespace troupe::client::task_runner {

constexpr duration driver_deadline = std::chrono::seconds(30);

enum class call : std::uint8_t {
  none,
  store,
  start,
  adopt,
  wait,
  stop,
  destroy,
  prepare,
  follow,
  signal
};

struct runner {
  pb::LocalTask record;
  bool adopted = false;  // The record has been checked against what really runs.

  // An answer counts only if it carries the ticket that it was last asked for with.
  std::uint64_t last_ticket = 0;
  std::uint64_t store_ticket = 0;
  std::uint64_t driver_ticket = 0;
  instant store_due;
  std::optional<instant> ask_again_at;  // Unset while the driver waits for an exit.
  std::optional<instant> stop_again_at;
  std::string trouble;      // Why the driver could not say how the run stands.
  std::string progress;     // What the driver last said that a slow start waits for.
  bool has_folder = false;  // For the run that is being prepared.
};

// A ticket that no earlier runner of the task has used makes their late answers harmless.
runner resume(pb::LocalTask record, std::uint64_t first_ticket);

// How its attendants stand for the current run.
struct preparation {
  bool needed = false;
  std::optional<wait> waiting;  // Unset once all are ready.
  std::optional<setback> failed;
};

struct situation {
  const pb::Task& task;
  const pb::RestartPolicy& policy;
  const order& ordered;
  bool runs_once = false;  // Its job is of a batch type.
  duration max_kill_timeout{};
  const std::string& boot_id;
  instant now;
  entropy& random;
  preparation prepared;
  const pb::LocalDemands& demands = pb::LocalDemands::default_instance();
};

struct look {};
struct stored {
  std::uint64_t ticket = 0;
};
struct answered {
  std::uint64_t ticket = 0;
  result<drivers::run_state> state;
  bool in_setup = false;  // It was refused, or its folder made, before the driver was asked.
};
struct signalled {
  std::string name;
};
using event = std::variant<look, stored, answered, signalled>;

struct request {
  call kind = call::none;
  std::uint64_t ticket = 0;
  duration grace{};  // For a stop.
  std::string signal;
};

struct step {
  bool changed = false;  // The record is to be saved, before the requests are made.
  std::vector<request> requests;
  std::optional<wait> waiting;
  std::optional<instant> wake_at;
};

step decide(runner& self, const event& happened, const situation& around);

}  // namespace troupe::client::task_runner
