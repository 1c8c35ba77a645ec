#pragma once

#include <optional>

#include "state/base/result.hpp"
#include "state/base/time.hpp"
#include "state/schema/job.pb.h"

namespace troupe::spec {

// The first launch strictly after `after`, by any of the block's expressions in its time zone.
// Unset if there is none. `enabled` plays no part.
result<std::optional<instant>> next_launch(const pb::PeriodicConfig& periodic, instant after);

}  // namespace troupe::spec
