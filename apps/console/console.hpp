#pragma once

#include <string>

#include "apps/cli/api.hpp"

namespace troupe::console {

struct options {
  cli::api::settings agent;
  std::string root;  // "leader", or "client/NODE".
  bool read_only = false;
  bool colour = true;
};

// Takes over the terminal, and ends the process when its user quits. Throws if it cannot begin.
[[noreturn]] void run(const options& chosen);

}  // namespace troupe::console
