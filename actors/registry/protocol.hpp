#pragma once

#include <variant>

#include "actors/registry/commands.hpp"
#include "actors/runtime/news.hpp"

namespace troupe::registry {

// The news holds nodes, whose pools come into being with them.
using message = std::variant<runtime::news, command>;

}  // namespace troupe::registry
