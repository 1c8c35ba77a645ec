#pragma once

#include "spec/job/diff.pb.h"
#include "state/schema/job.pb.h"

namespace troupe::spec {

// Compares canonical jobs; `before` is null for a new job. Inert fields are left out, and tasks and
// counts are annotated with what the change forces. The caller fills each group's `updates`.
pb::JobDiff diff(const pb::Job* before, const pb::Job& after);

}  // namespace troupe::spec
