#pragma once

#include <string>
#include <vector>

#include "state/base/entropy.hpp"

namespace troupe::simulation {

// The jobs that a simulated operator runs. Each name keeps its type from version to version.
const std::vector<std::string>& job_names();
std::string random_job(const std::string& name, entropy& random);

}  // namespace troupe::simulation
