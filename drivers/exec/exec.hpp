#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "drivers/process/process_driver.hpp"
#include "spec/drivers/programs.hpp"

namespace troupe::drivers {

struct exec_settings {
  std::string driver = "exec";  // Or "java".
  spec::isolation_rules rules;
  std::string cgroup_parent;
  std::vector<std::filesystem::path> hidden;  // The agent's own folders.
};

// Runs programs in namespaces and cgroups of their own. Its fingerprint says why if it cannot.
result<std::unique_ptr<driver>> make_exec(process_settings settings, exec_settings isolated);

}  // namespace troupe::drivers
