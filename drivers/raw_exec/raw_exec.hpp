#pragma once

#include <filesystem>
#include <memory>

#include "drivers/task/driver.hpp"

namespace troupe::drivers {

struct raw_exec_settings {
  std::filesystem::path runs_folder;  // For a small file about each task. It must exist.
  std::filesystem::path shim;         // By default troupe-shim, beside the running program.
  double core_mhz = 0;
};

// Runs programs with no isolation, each beneath a troupe-shim. Destroying it leaves them running.
result<std::unique_ptr<driver>> make_raw_exec(raw_exec_settings settings);

}  // namespace troupe::drivers
