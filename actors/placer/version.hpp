#pragma once

#include <string_view>

namespace troupe::placer {

// Whether `version` meets each of `rules`, such as ">= 1.3, < 2.0" or "~> 1.2". Text that is not a
// version or a rule meets nothing.
//
// With `semver`, a pre-release is ordered like any other version. Without it, a pre-release is in
// a range only if the bound is a pre-release of the same version.
bool version_meets(std::string_view version, std::string_view rules, bool semver);

}  // namespace troupe::placer
