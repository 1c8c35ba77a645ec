// What the agent and troupe-shim agree on. A shim outlives the agent that started it, also across
// upgrades, so run_record and the control signal change only together with record_format.
#pragma once

#include <sys/resource.h>
#include <array>
#include <csignal>
#include <cstdint>

namespace troupe::shim {

// The descriptors that a shim is started with.
constexpr int launch_fd = 3;   // A launch_header, then its groups and strings.
constexpr int record_fd = 4;   // The run_record. It stays locked for as long as the shim lives.
constexpr int started_fd = 5;  // A pipe that the shim closes once the start has an outcome.
constexpr int logs_fd = 6;     // The folder for log files.

// Queued with a value, which the shim sends to the task's main process as a signal.
inline int control_signal() { return SIGRTMIN; }

// Linux has not enforced this limit since 2.4, but every descendant inherits it, whatever it does
// with its session or environment. So it can mark the processes of a run whose shim was killed.
constexpr auto mark_limit = RLIMIT_LOCKS;

// Followed by `groups` group IDs, and then by strings that each end in a zero byte: the program,
// the working folder, the logs' base name, the arguments and the environment.
struct launch_header {
  std::uint64_t max_log_bytes = 0;
  std::uint32_t max_log_files = 0;  // 0 discards the output.
  std::array<std::uint32_t, 2> first_log = {};
  std::uint32_t change_user = 0;
  std::uint32_t user = 0;
  std::uint32_t group = 0;
  std::uint32_t groups = 0;
  std::uint32_t arguments = 0;
  std::uint32_t variables = 0;
  std::uint32_t unused = 0;
};

enum class stage : std::uint32_t {
  prepared,   // By the agent. Nothing has run.
  launching,  // From here on the task may have run.
  running,
  refused,  // It could not be started.
  exited,   // All of its processes have ended, and its output is in the logs.
  lost,     // By the agent: the shim died, and the task's processes have been killed.
};

enum class start_step : std::uint32_t { logs, fork, user, folder, program };

constexpr std::uint32_t record_format = 1;

// Overwritten in place, so that a full disk cannot lose an exit status.
struct run_record {
  std::uint32_t format = record_format;
  stage reached = stage::prepared;
  std::uint64_t run = 0;
  std::uint64_t mark = 0;
  std::int64_t started_at = 0;  // Unix nanoseconds.
  std::int64_t finished_at = 0;
  std::int32_t shim_pid = 0;
  std::int32_t wait_status = 0;
  start_step failed_step = start_step::logs;
  std::int32_t failure = 0;  // An errno value.
};

}  // namespace troupe::shim
