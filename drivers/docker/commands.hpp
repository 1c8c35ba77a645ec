// Commands that run inside a container.
#pragma once

#include <memory>
#include <string>

#include "drivers/docker/site.hpp"

namespace troupe::drivers::docker {

// Blocks while the engine makes the command, and answers once it runs.
void start_command(site& home, const std::string& container_id, command asked, deadline limit,
                   const callback<std::shared_ptr<running_command>>& done);

}  // namespace troupe::drivers::docker
