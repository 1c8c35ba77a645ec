#pragma once

#include "apps/cli/command.hpp"
#include "net/api.pb.h"

namespace troupe::cli {

// A section of `alloc status`; nothing if the allocation has no checks.
void print_check_table(context& call, const pb::Allocation& allocation);

}  // namespace troupe::cli
