#pragma once

#include <string>
#include <string_view>

namespace troupe::cli {

// Renders a Go template over a reply of the API. Throws `failure` if that cannot be done.
std::string through_template(std::string_view source, std::string_view json);

}  // namespace troupe::cli
