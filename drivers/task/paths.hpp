#pragma once

#include <filesystem>
#include <string_view>

#include "drivers/task/environment.hpp"
#include "state/base/result.hpp"

namespace troupe::drivers {

// Where a path that a job writes for one of its tasks lies, relative to the allocation's folder.
// It is interpolated, and starts from the task's folder even if it is absolute, unless it begins
// with a variable such as ${NOMAD_ALLOC_DIR}. It may leave the task's folder only for `alloc`.
result<std::filesystem::path> path_in_allocation(std::string_view written, task_context context);

}  // namespace troupe::drivers
