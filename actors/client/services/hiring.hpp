#pragma once

#include <memory>

#include "actors/client/attendants/attendant.hpp"

namespace troupe::client {

namespace consul {
class desk;

// It also gives the node the attributes that Consul had before a restart, so call it before the
// node first speaks to its servers.
attendant_factory attendants(premises& home, std::shared_ptr<desk> shared_desk);
}  // namespace consul

// Hires for the duties `services` and `consul`.
void hire_for_services(const std::shared_ptr<premises>& home);

}  // namespace troupe::client
