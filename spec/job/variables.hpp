#pragma once

#include <array>

#include "spec/hcl/evaluator.hpp"
#include "spec/job/parse.hpp"

namespace troupe::spec {

inline constexpr std::array<std::string_view, 3> variable_blocks{"variable", "variables", "locals"};

// Defines `var` and `local` from those blocks of `file` and the values in `input`, and checks them.
// Returns the values given by name, outside any file, that were used.
std::map<std::string, std::string> define_variables(const hcl::body& file, const job_file& input,
                                                    hcl::evaluator& values);

}  // namespace troupe::spec
