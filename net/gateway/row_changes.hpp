#pragma once

#include <string>
#include <string_view>

namespace troupe::gateway {

// `after`, with each run of rows that `before` also has written as [from,to]: where it lies there.
// Both are JSON without spaces. The rows are the objects in its top-level list, or else in that of
// its "Rows". With no such list it stays as it is.
std::string abridge_rows(std::string_view before, std::string_view after);

}  // namespace troupe::gateway
