// What shells and `man` are told of the commands, all of it from their table.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "apps/cli/command.hpp"

namespace troupe::cli {

struct daemons;

commands shell_commands(const daemons& start);

// In roff.
std::string manual_of(const commands& all);

struct candidate {
  std::string text;
  std::string about;  // For a shell that can show it.
};

// What the cluster has that an argument called `placeholder` in help may name, and that begins with
// `start`. There may be others among them.
std::vector<candidate> names_for(context& call, std::string_view placeholder,
                                 const std::string& start);

}  // namespace troupe::cli
