#pragma once

#include "drivers/process/process_driver.hpp"

namespace troupe::drivers {

// Runs programs with no isolation.
result<std::unique_ptr<driver>> make_raw_exec(process_settings settings);

}  // namespace troupe::drivers
