#pragma once

#include <string>
#include <string_view>

#include "spec/job/parse.hpp"

namespace troupe::spec {

// Gives each line of what admit() said of this file's job a place and a marked source line.
// It reads the file again, so that a job with no fault pays nothing for this.
std::string locate(const job_file& input, std::string_view faults, std::string_view severity);

}  // namespace troupe::spec
