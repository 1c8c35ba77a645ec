// A command that runs in a task beneath a shim of its own, which ends it when the task ends, when
// it is let go of, and when the agent dies.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "drivers/process/launch_file.hpp"

namespace troupe::drivers {

struct command_place {
  std::filesystem::path shim_program;
  std::string title;
  pid_t shim_pid = 0;     // Of the task's shim,
  int shim_process = -1;  // and its pidfd.
  shim_orders orders;
};

// The command's callbacks are called on the watcher's thread.
void attach_command(command_place place, const launch& given, command asked,
                    const std::shared_ptr<watcher>& events, deadline limit,
                    const callback<std::shared_ptr<running_command>>& done);

}  // namespace troupe::drivers
