// What a shim is told, as drivers/shim/protocol.hpp describes, and what it answers.
#pragma once

#include <optional>

#include "drivers/base/descriptor.hpp"
#include "drivers/process/orders.hpp"

namespace troupe::drivers {

struct shim_input {
  descriptor launch_file;
  descriptor logs_folder;
};

// Finds the program, and makes it executable if it is one of the task's own files.
result<shim_input> prepare_input(const shim_orders& orders, const launch& given);

// Why the shim could not start its process, if it has written that to `started`. Does not wait.
std::optional<error> read_failure(const descriptor& started, const shim_orders& orders);
// Without the orders, it says less.
error explain(const shim::start_failure& failure, const shim_orders* orders = nullptr);

}  // namespace troupe::drivers
