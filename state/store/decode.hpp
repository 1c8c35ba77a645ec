// What a server that did not make some changes can tell from their log entry.
#pragma once

#include <string_view>

#include "state/change.hpp"

namespace troupe::state {

struct decoded_writes {
  change puts;
  bool erases = false;  // A record or a service, of which only the key is left.
  bool erases_allocations = false;
};

// The records are parsed only `with_records`.
decoded_writes decode_writes(std::string_view encoded, bool with_records);

}  // namespace troupe::state
