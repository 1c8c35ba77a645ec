// What a shim is to do, for a task or for a command in one.
#pragma once

#include <string>
#include <vector>

#include "drivers/process/flavour.hpp"

namespace troupe::drivers {

struct shim_orders {
  std::string task;
  recipe wanted;
  std::vector<step> steps;
};

// `cgroup` is empty if the task has none.
result<shim_orders> task_orders(const flavour& kind, const std::string& task, const launch& given,
                                const std::string& cgroup);
result<shim_orders> command_orders(const flavour& kind, const std::string& task,
                                   const launch& given, const std::string& cgroup, pid_t task_shim,
                                   const std::vector<std::string>& words);

}  // namespace troupe::drivers
