// What a container uses.
#pragma once

#include <optional>
#include <string>

#include "drivers/docker/site.hpp"
#include "drivers/process/processes.hpp"

namespace troupe::drivers::docker {

// Whether this machine's process `pid` is in the container. If not, the engine runs elsewhere.
bool is_inside(const std::string& container_id, int pid);

// From its cgroup, given its first process. Unset if that is out of this client's reach.
std::optional<tree_usage> totals_of(const std::string& container_id, int pid);
// From the engine, which takes a second or two.
void ask_for_usage(const site& home, const std::string& container_id,
                   const callback<pb::ResourceUsage>& done);

}  // namespace troupe::drivers::docker
