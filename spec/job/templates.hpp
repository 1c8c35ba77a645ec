// The servers' defaults and checks for a task's `template` blocks.
#pragma once

#include "spec/schema/findings.hpp"
#include "state/schema/job.pb.h"

namespace troupe::spec {

void fill_template_defaults(pb::Template& file);
void check_templates(const pb::TaskGroup& group, const pb::Task& task, findings& found);

}  // namespace troupe::spec
