#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "state/base/result.hpp"
#include "state/base/time.hpp"

namespace troupe::drivers {

struct program_call {
  std::vector<std::string> words;  // The first is a path, or a name on the environment's PATH.
  std::map<std::string, std::string> environment;
  std::string input;
  duration timeout = std::chrono::seconds(30);
  std::stop_token cancel;
};

struct program_outcome {
  int exit_code = 0;   // 128 + N after signal N.
  std::string output;  // The first MiB of each.
  std::string errors;
};

// Runs a helper program and waits for it. Its process group is killed at the timeout or on a stop
// request, which fail as unavailable. If the caller's process dies, it gets SIGTERM.
result<program_outcome> run_program(const program_call& call);

// Such as troupe-fetch, which is installed in the same folder as the running program.
std::string program_beside_this(const std::string& name);

}  // namespace troupe::drivers
