// A job collects its own finished records, but none that a decision or another record needs.
#pragma once

#include "actors/job/turn.hpp"

namespace troupe::job {

// With `force`, nothing waits for its threshold.
void collect_garbage(turn& now, bool force);

// When the whole job may go, if it has come to rest for good.
std::optional<instant> job_expiry(const turn& now);

}  // namespace troupe::job
