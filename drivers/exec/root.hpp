// What an exec task sees: its own folder as the root, with the node's system folders mounted in it.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "drivers/process/flavour.hpp"

namespace troupe::drivers {

inline bool runs_as_root(const launch& given) { return !given.user || given.user->user == 0; }

// `system_folders` go from the node's paths to the task's, and missing ones are passed over.
// `hidden` folders are covered wherever they would show through those.
result<std::vector<step>> plan_root(const std::string& task, const launch& given,
                                    const std::map<std::string, std::string>& system_folders,
                                    const std::vector<std::filesystem::path>& hidden);

}  // namespace troupe::drivers
