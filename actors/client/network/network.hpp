#pragma once

#include <memory>

#include "actors/client/attendants/attendant.hpp"
#include "drivers/network/cni.hpp"

namespace troupe::client {

// Gives an allocation the network namespace that its tasks share, and takes it away again.
attendant_factory network_attendants(std::shared_ptr<const drivers::cni> networks);

}  // namespace troupe::client
