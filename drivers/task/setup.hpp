#pragma once

#include <set>
#include <string>

#include "drivers/files/folder.hpp"
#include "drivers/task/driver.hpp"
#include "drivers/task/environment.hpp"

namespace troupe::drivers {

// What the node's operator allows tasks.
struct task_policy {
  variables inherited;  // From the agent's environment.
  std::set<std::string> denied_users;
  std::set<std::string> user_checked_drivers;
};

// The agent's environment, without `denied` and never with its own tokens.
variables inheritable_environment(const std::set<std::string>& denied);

// Makes what is missing of the task's folders and payload, beneath the folder of all allocations.
result<> make_task_folders(const folder& all, const task_context& context,
                           const task_policy& policy);
// Whom files that are made for the task should belong to, if not the agent's user.
result<std::optional<owner>> owner_of(const task_context& context, const task_policy& policy);

result<launch> describe_launch(const task_context& context, const task_policy& policy);

}  // namespace troupe::drivers
