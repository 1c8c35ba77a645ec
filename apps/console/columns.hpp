// An actor as a row. A wider terminal gets more columns, and a narrow one fewer.
#pragma once

#include "apps/console/text.hpp"
#include "net/actors.pb.h"

namespace troupe::console {

// `order` is the API's name for the column to mark.
line column_headings(int width, std::string_view order, bool reverse);
line row_of(const pb::Actor& actor, int width, bool selected, bool can_fold);

}  // namespace troupe::console
