#pragma once

#include <string>
#include <string_view>

#include "state/base/result.hpp"

namespace troupe::hcl {

// A file of HCL2 in the canonical style, which differs from it only in the spaces within lines and
// in having no BOM. The error shows what is wrong with the file's syntax.
result<std::string> lay_out(std::string_view file_name, std::string_view text);

}  // namespace troupe::hcl
