#include "net/gateway/audit.hpp"

namespace troupe::gateway {

void audit(call& /*asked*/) {}

}  // namespace troupe::gateway
