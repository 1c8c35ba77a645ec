#pragma once

#include <string>

#include "apps/cli/failure.hpp"

namespace troupe::cli {

inline constexpr unsigned not_found = 404;

// The agent has answered with an error.
struct agent_error : failure {
  agent_error(unsigned given, const std::string& said)
      : failure("Error {} from the agent: {}", given, said), status(given), cause(said) {}

  // Whether the same request may be taken later.
  [[nodiscard]] bool may_pass() const { return status == 429 || status >= 500; }

  unsigned status;
  std::string cause;
};

// It finds fault with what it was sent.
struct bad_request : agent_error {
  static constexpr unsigned code = 400;

  explicit bad_request(const std::string& said) : agent_error(code, said) {}
};

}  // namespace troupe::cli
