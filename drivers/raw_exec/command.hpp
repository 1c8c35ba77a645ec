#pragma once

#include <string>

#include "drivers/base/descriptor.hpp"
#include "drivers/task/driver.hpp"

namespace troupe::drivers {

// What a shim is started with, as drivers/shim/protocol.hpp describes.
struct shim_input {
  descriptor launch_file;
  descriptor logs_folder;
};

// Reads a raw_exec task's config, and finds its program.
result<shim_input> prepare_command(const std::string& task, const launch& given);

}  // namespace troupe::drivers
