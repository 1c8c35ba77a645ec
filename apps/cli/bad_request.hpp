#pragma once

#include <string>

#include "apps/cli/failure.hpp"

namespace troupe::cli {

// The agent finds fault with what it was sent.
struct bad_request : failure {
  static constexpr int status = 400;

  explicit bad_request(const std::string& said)
      : failure("Error {} from the agent: {}", status, said), cause(said) {}

  std::string cause;
};

}  // namespace troupe::cli
