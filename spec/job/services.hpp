// The parts of canonicalize() and admit() for `service`, `check` and `consul` blocks.
#pragma once

#include <string>

#include "spec/schema/findings.hpp"
#include "state/schema/job.pb.h"

namespace troupe::spec {

// For the services that name no provider. Call it before admit(), which gives them to Consul.
void choose_service_provider(pb::Job& job, const std::string& provider);

// Both also cover the group's tasks.
void canonicalize_services(const pb::Job& job, pb::TaskGroup& group);
void check_services(const pb::TaskGroup& group, findings& found);

}  // namespace troupe::spec
