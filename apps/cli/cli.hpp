// The `troupe` command line.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "apps/agent/agent.hpp"
#include "apps/cli/terminal.hpp"

namespace troupe::cli {

// Passed in so that the CLI links, and is tested, without the agent.
struct daemons {
  std::function<result<>(spec::agent_sources)> agent;
  std::function<result<>(agent::simulation)> simulate;
};

// `words` are the arguments after the program's name. Returns the exit code.
int run(std::vector<std::string> words, terminal& user, const daemons& start);

}  // namespace troupe::cli
