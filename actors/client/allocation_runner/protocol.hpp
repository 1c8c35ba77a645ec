#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>

#include "actors/runtime/directory.hpp"
#include "actors/runtime/reply.hpp"

namespace troupe::client {
struct premises;
}

namespace troupe::client::allocation_runner {

// Its entry, or a predecessor's, may have changed.
struct look {};

struct restart {
  std::string task;
  bool all_tasks = false;
  runtime::reply<void> done;
};

// A step in taking over the previous allocation's data has ended.
struct transferred {
  std::uint64_t ticket = 0;
  result<> outcome;
};

using message = std::variant<look, restart, transferred>;

std::shared_ptr<runtime::directory<message>> supervise(const std::shared_ptr<premises>& home);

}  // namespace troupe::client::allocation_runner
