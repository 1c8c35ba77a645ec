#pragma once

#include <memory>

#include "actors/client/attendants/attendant.hpp"

namespace troupe::client {

namespace consul {
class desk;

attendant_factory attendants(std::shared_ptr<desk> shared_desk);
}  // namespace consul

// Hires for the duties `services` and `consul`.
void hire_for_services(const std::shared_ptr<premises>& home);

}  // namespace troupe::client
