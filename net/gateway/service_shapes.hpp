#pragma once

#include <vector>

#include "net/services.pb.h"
#include "state/schema/records.pb.h"

namespace troupe::gateway {

pb::ServiceRegistration registration_shape(const pb::Observation& holder,
                                           const pb::ServiceInstance& instance);
// Those of its instances that the registry lists.
std::vector<pb::ServiceRegistration> registrations_of(const pb::Observation& holder);

}  // namespace troupe::gateway
