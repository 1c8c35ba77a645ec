#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::gateway {

// Shortens each in a series of replies by what the last one had. They are JSON without spaces, and
// their rows are the objects in the top-level list, or else in that of "Rows". It keeps only
// hashes.
class row_changes {
 public:
  // The reply, with each run of rows that the last one had written as [from,to]: where it lay.
  // Unset if nothing has changed.
  std::optional<std::string> abridge(std::string_view reply);

 private:
  std::optional<std::size_t> whole_;
  std::vector<std::size_t> rows_;
};

}  // namespace troupe::gateway
