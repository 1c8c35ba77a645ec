#pragma once

#include <vector>

#include "spec/template/interfaces.hpp"

namespace troupe::drivers {

// Each address of each of this machine's interfaces, even those that are down.
std::vector<templating::interface_address> interface_addresses();

}  // namespace troupe::drivers
