#pragma once

#include <variant>

#include "actors/registry/commands.hpp"
#include "actors/runtime/news.hpp"

namespace troupe::registry {

// Answered once what every cluster starts with is stored.
struct ping {
  runtime::reply<runtime::receipt> reply;
};

// The news holds nodes, whose pools come into being with them.
using message = std::variant<runtime::news, command, ping>;

}  // namespace troupe::registry
