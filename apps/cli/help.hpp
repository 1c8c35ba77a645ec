#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "apps/cli/command.hpp"

namespace troupe::cli {

// `alias` is empty if the command has none.
std::string help_of(const command& chosen, std::string_view alias);

// The words that may follow a group such as "node pool". The top level is the empty group.
std::vector<std::string> members_of(const commands& all, std::string_view group);
std::string help_of_group(const commands& all, std::string_view group);

}  // namespace troupe::cli
