// The attendant that renders a task's templates before it starts, and keeps them current.
#pragma once

#include "actors/client/attendants/attendant.hpp"

namespace troupe::client::templates {

attendant_factory factory(premises& home);

}  // namespace troupe::client::templates
