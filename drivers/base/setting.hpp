#pragma once

#include <cstdlib>
#include <string>

namespace troupe::drivers {

// What the config says or, if that is empty, the environment variable. Empty if neither does.
inline std::string setting(const std::string& configured, const char* variable) {
  const char* inherited = std::getenv(variable);
  return configured.empty() && inherited != nullptr ? inherited : configured;
}

}  // namespace troupe::drivers
