// Changes as raw puts and deletes, which is all that a log entry holds.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "state/change.hpp"
#include "state/store/raw_writes.hpp"

namespace troupe::state {

// About how many bytes the change takes. Throws std::invalid_argument if a record's name is one
// that the store cannot hold.
std::size_t measure(const change& made);

// The records and their indexes. Of several writes to one key, only the last is kept.
std::string encode_writes(std::span<const change> stamped);

}  // namespace troupe::state
