// The `troupe` command line.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "apps/agent/agent.hpp"
#include "apps/cli/terminal.hpp"

namespace troupe::cli {

// Passed in so that the CLI links, and is tested, without the agent.
struct daemons {
  std::function<result<>(spec::agent_sources)> agent;
  std::function<result<>(agent::simulation)> simulate;
};

struct command;
struct flag;

// With a twin for each alias. They refer to `start`.
std::vector<command> all_commands(const daemons& start);
// Such as "run" for "job run", or else empty.
std::string_view alias_of(std::string_view name);
// Its own, and the general ones if it takes them.
std::vector<flag> flags_of(const command& chosen);

// `words` are the arguments after the program's name. Returns the exit code.
int run(std::vector<std::string> words, terminal& user, const daemons& start);

}  // namespace troupe::cli
