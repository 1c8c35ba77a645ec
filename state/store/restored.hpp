#pragma once

#include <cstdint>

#include "state/store/layout.hpp"

namespace troupe::state {

// The index at which a snapshot was last restored, or 0. A restore marks every table as changed,
// and nothing else marks the table of indexes itself.
inline std::uint64_t restored_at(const snapshot& records) {
  const auto index = records.internals().get(layout::indexes, layout::table_names[layout::indexes]);
  return index ? lmdb::unpack(*index) : 0;
}

}  // namespace troupe::state
