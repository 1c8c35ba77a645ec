#pragma once

#include <memory>
#include <string>
#include <variant>

#include "actors/client/task_runner/logic.hpp"
#include "actors/runtime/directory.hpp"
#include "actors/runtime/reply.hpp"

namespace troupe::client {
struct premises;
}

namespace troupe::client::task_runner {

struct send_signal {
  std::string name;
  int number = 0;
  runtime::reply<void> done;
};

using message = std::variant<event, send_signal>;

inline std::string key_of(const std::string& allocation, const std::string& task) {
  return allocation + "/" + task;
}

std::shared_ptr<runtime::directory<message>> supervise(const std::shared_ptr<premises>& home);

}  // namespace troupe::client::task_runner
