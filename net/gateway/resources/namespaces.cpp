#include "net/gateway/routes.hpp"

namespace troupe::gateway {

void add_namespace_routes(route_table& /*routes*/) {}

}  // namespace troupe::gateway
