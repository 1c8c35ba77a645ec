#pragma once

#include <csignal>
#include <string>
#include <string_view>

#include "state/base/result.hpp"

namespace troupe::drivers {

// For a name such as "SIGHUP", in any case and with or without its first three letters.
result<int> signal_number(std::string_view name);

// Every name, joined by commas.
std::string signal_names();

}  // namespace troupe::drivers
