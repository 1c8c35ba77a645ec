#pragma once

#include "apps/cli/terminal.hpp"
#include "spec/job/diff.pb.h"

namespace troupe::cli {

// Unless `whole`, an added or deleted job, group or task is named without its content.
void print_diff(terminal& out, const pb::JobDiff& diff, bool whole);

}  // namespace troupe::cli
