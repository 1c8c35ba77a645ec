#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "apps/cli/command.hpp"

namespace troupe::cli {

// Such as "-address=<url>", and its help with the variable that stands in for it.
std::string usage_of(const flag& each);
std::string meaning_of(const flag& each);

// `alias` is empty if the command has none.
std::string help_of(const command& chosen, std::string_view alias);

// The words that may follow a group such as "node pool". The top level is the empty group.
std::vector<std::string> members_of(const commands& all, std::string_view group);
std::string_view summary_of(const commands& all, std::string_view command_or_group);
std::string help_of_group(const commands& all, std::string_view group);

}  // namespace troupe::cli
