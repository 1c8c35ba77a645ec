// Paths as text, by the rules of Go's path package.
#pragma once

#include <string>

namespace troupe::spec {

// Its shortest form: never empty, and with no slash at its end unless it is the root.
std::string clean_path(const std::string& path);
// Its last part, whatever slashes follow that.
std::string base_name(std::string path);

}  // namespace troupe::spec
