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

// A shim with a second argument runs one command inside another shim's task, on its own standard
// streams, and exits with that command's code. It has these in place of the record and the logs,
// and kills the command as soon as either can be read.
constexpr int task_fd = record_fd;    // A pidfd of the task's shim.
constexpr int lifeline_fd = logs_fd;  // A pipe that only the agent holds open.

// Queued with a value, which the shim sends to the task's main process as a signal.
inline int control_signal() { return SIGRTMIN; }

// Linux has not enforced this limit since 2.4, but every descendant inherits it, whatever it does
// with its session or environment. So it can mark the processes of a run whose shim was killed.
constexpr auto mark_limit = RLIMIT_LOCKS;

// Followed by `groups` group IDs, and then by strings that each end in a zero byte: the program,
// the working folder, the logs' base name, the arguments, the environment and the steps.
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
  std::uint32_t steps = 0;
};

// What a shim does, in order, before it starts the process. A `target` is a path in the task's new
// root, and is made if it is missing. No path may pass through a link, but for a volume's target.
enum class action : std::uint8_t {
  join_network,   // The namespace at `source`.
  join_task,      // The namespaces of task_fd that `number` names.
  unshare,        // The namespaces that `number` names.
  name_host,      // As `text`.
  join_cgroup,    // The process does, through the cgroups v1 `tasks` file at `source`.
  start_in,       // The process does, in the cgroups v2 folder at `source`.
  count_kills,    // By the kernel for want of memory, in the file at `source`.
  confine,        // The process has the capabilities in `number`, and can gain no others.
  take_terminal,  // Its standard input becomes its controlling terminal.
  begin_root,     // From the folder at `source`.
  bind,           // `source` at `target`, with the MOUNT_ATTR flags in `number`.
  bind_volume,    // Likewise. It follows the host's mounts if `text` is not empty.
  mount,          // A file system of type `source`, with the MS flags in `number`, options `text`.
  make_folder,
  make_file,
  link,        // Named `source`, in the folder `target`, to `text`.
  write,       // A file named `source`, in the folder `target`, that holds `text`.
  seal,        // Makes the mount at `target` read-only.
  enter_root,  // And lets go of the old one.
};

// Each is written as five strings, with the numbers in decimal.
template <class Text>
struct basic_step {
  action kind;
  std::uint64_t number = 0;
  Text source{};
  Text target{};
  Text text{};
};
constexpr std::uint32_t strings_in_step = 5;

enum class stage : std::uint32_t {
  prepared,   // By the agent. Nothing has run.
  launching,  // From here on the task may have run.
  running,
  refused,  // It could not be started.
  exited,   // All of its processes have ended, and its output is in the logs.
  lost,     // By the agent: the shim died, and the task's processes have been killed.
};

enum class start_step : std::uint32_t { logs, fork, user, folder, program, steps, join };

// What a shim writes to started_fd if it cannot start the process.
struct start_failure {
  start_step step = start_step::fork;
  std::int32_t number = 0;  // An errno value.
  std::uint32_t index = 0;  // Which of the steps.
};

constexpr std::uint32_t record_format = 1;

// Overwritten in place, so that a full disk cannot lose an exit status. The rest of its file is the
// name of the run's cgroup, if it has one.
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
  std::int32_t failure = 0;  // An errno value. Once exited, ENOMEM if it ran out of memory.
};

}  // namespace troupe::shim
