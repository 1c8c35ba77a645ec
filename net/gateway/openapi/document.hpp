// The API's description in OpenAPI 3.1.
#pragma once

#include <string>

#include "net/gateway/routes.hpp"

namespace troupe::gateway::openapi {

// It leaves out a route that operations.cpp lacks. Throws if that names a type or a parameter that
// does not exist.
std::string describe(const route_table& routes);

}  // namespace troupe::gateway::openapi
