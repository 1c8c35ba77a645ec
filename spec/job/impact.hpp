// What a change to a canonical job means, by the schema's `impact` options.
#pragma once

#include <string_view>

#include "state/schema/job.pb.h"

namespace troupe::spec {

// True if they differ only in inert fields.
bool same_specification(const pb::Job& before, const pb::Job& after);

// True if the group's allocations must be replaced, and cannot be updated in place.
bool is_destructive(const pb::Job& before, const pb::Job& after, std::string_view group);

// The same for what one task says itself.
bool is_destructive(const pb::Task& before, const pb::Task& after);

}  // namespace troupe::spec
