#include "net/gateway/routes.hpp"

namespace troupe::gateway {

void add_acl_routes(route_table& /*routes*/) {}

}  // namespace troupe::gateway
