// Starting, finding and measuring a shim and the processes beneath it.
#pragma once

#include <sys/types.h>
#include <cstdint>
#include <filesystem>
#include <string>

#include "drivers/base/descriptor.hpp"
#include "drivers/raw_exec/command.hpp"
#include "state/base/result.hpp"

namespace troupe::drivers {

// In a session of its own, with no environment. `title` is only for `ps` to show.
result<pid_t> spawn_shim(const std::filesystem::path& program, std::string title,
                         const shim_input& input, const descriptor& record,
                         const descriptor& started);

// A handle that means this process and no later one with its pid. Readable once it has exited.
descriptor open_process(pid_t pid);
// True also if the process has gone.
bool send_signal(const descriptor& process, int number, int value = 0);

// Kills the processes that carry a run's mark, and gives how many there were.
int kill_marked(std::uint64_t mark);

struct tree_usage {
  std::uint64_t resident_bytes = 0;
  std::uint64_t swapped_bytes = 0;
  double user_seconds = 0;
  double system_seconds = 0;
};

// Of all that runs or has run beneath a shim.
tree_usage measure_descendants(pid_t shim);

}  // namespace troupe::drivers
