// Starting, finding and measuring a shim and the processes beneath it.
#pragma once

#include <sys/types.h>
#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "drivers/base/descriptor.hpp"
#include "state/base/result.hpp"

namespace troupe::drivers {

struct pipe_ends {
  descriptor reading;
  descriptor writing;
};
result<pipe_ends> make_pipe();

struct shim_start {
  std::vector<std::string> arguments;         // The first is only for `ps` to show.
  std::array<int, 4> passed{};                // From launch_fd on.
  std::optional<std::array<int, 3>> streams;  // By default /dev/null.
  bool own_pids = false;                      // It is the first process of a PID namespace.
};

// In a session of its own, with no environment.
result<pid_t> spawn_shim(const std::filesystem::path& program, shim_start how);

// A handle that means this process and no later one with its pid. Readable once it has exited.
descriptor open_process(pid_t pid);
// True also if the process has gone.
bool send_signal(const descriptor& process, int number, int value = 0);

// Whether the process is in the agent's network namespace.
bool shares_network(pid_t pid);

// Kills the processes that carry a run's mark, and gives how many there were.
int kill_marked(std::uint64_t mark);

struct tree_usage {
  std::uint64_t resident_bytes = 0;
  std::uint64_t swapped_bytes = 0;
  std::optional<std::uint64_t> cached_bytes;  // Only a cgroup knows this and the next.
  std::uint64_t charged_bytes = 0;
  double user_seconds = 0;
  double system_seconds = 0;
};

// Of all that runs or has run beneath a shim.
tree_usage measure_descendants(pid_t shim);

}  // namespace troupe::drivers
