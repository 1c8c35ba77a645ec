// Reads of a snapshot that leave a record as it is stored.
#pragma once

#include <optional>
#include <string_view>

#include "state/store/snapshot.hpp"

namespace troupe::state {

// A serialized JobVersion, valid for as long as the snapshot.
std::optional<std::string_view> peek_version(const snapshot& records, const job_key& job,
                                             std::uint64_t revision);

}  // namespace troupe::state
