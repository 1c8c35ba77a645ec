#pragma once

#include <map>
#include <string>
#include <string_view>

#include "state/base/result.hpp"

namespace troupe::templating {

// Reads the NAME=VALUE lines of an `env` template. An error names a line, and quotes none of it.
result<std::map<std::string, std::string>> parse_env_file(std::string_view text);

}  // namespace troupe::templating
