#pragma once

#include <string>
#include <string_view>

#include "apps/cli/command.hpp"

namespace troupe::cli {

// The reply to a write that a check-and-set or a lock has stopped.
constexpr unsigned conflict_status = 409;

// In the API.
std::string variable_path(std::string_view path);

command variable_lock_command();

}  // namespace troupe::cli
