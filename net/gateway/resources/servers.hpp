#pragma once

#include "net/api.pb.h"
#include "state/schema/access.pb.h"

namespace troupe::gateway {

pb::Member member_shape(const pb::ServerRecord& server);

}  // namespace troupe::gateway
