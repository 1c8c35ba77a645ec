#pragma once

#include <filesystem>
#include <memory>

#include "drivers/task/driver.hpp"

namespace troupe::drivers {

class flavour;

struct process_settings {
  std::filesystem::path runs_folder;  // For a small file about each task. It must exist.
  std::filesystem::path shim;         // By default troupe-shim, beside the running program.
  double core_mhz = 0;
};

// Runs programs, each beneath a troupe-shim. Destroying it leaves them running.
result<std::unique_ptr<driver>> make_process_driver(process_settings settings,
                                                    std::unique_ptr<const flavour> kind);

}  // namespace troupe::drivers
