#pragma once

#include <string>
#include <vector>

#include "state/base/result.hpp"
#include "state/schema/job.pb.h"

namespace troupe::spec {

inline constexpr int max_job_count = 100'000;  // The counts of all of a job's groups, added up.

// Fills every default and hands the job's update, reschedule and migrate blocks down to its groups.
// Afterwards a group has `update` only if it rolls out, and `migrate` only if it is a service.
// It fails, and does nothing, if copying those to every group and task could take much memory.
result<> canonicalize(pb::Job& job);

// Canonicalizes, validates, and refuses by name what Troupe cannot honour. The error lists every
// problem, one to a line; the value lists warnings.
result<std::vector<std::string>> admit(pb::Job& job);

}  // namespace troupe::spec
