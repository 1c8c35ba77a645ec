// A promotion stops the old allocations at once, but a canary's tags change only when its client
// has heard. So that a proxy always finds one or the other, the old stay in the registry for a
// moment.
#pragma once

#include "actors/evaluation/reasons.hpp"
#include "state/base/time.hpp"
#include "state/schema/records.pb.h"

namespace troupe::allocation {

inline constexpr duration handover_time = std::chrono::seconds(2);

inline bool gave_way_to_canary(const pb::Placement& placement) {
  return !placement.next_allocation().empty() && !placement.no_shutdown_delay() &&
         placement.desired_description() == evaluation::reason::not_needed;
}

}  // namespace troupe::allocation
