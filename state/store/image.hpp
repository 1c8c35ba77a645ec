// All that a store replicates, as a series of chunks. It is what a new server catches up from, and
// what a backup holds.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "state/base/result.hpp"
#include "state/store/snapshot.hpp"

namespace troupe::state {

// Gives the next chunk, or an empty one after the last. It may read a disk, but never a network.
using image_source = std::function<result<std::string>()>;

// Each chunk takes about a megabyte, in the encoding of writes.hpp.
void export_image(const snapshot& records, const std::function<void(std::string_view chunk)>& take);

}  // namespace troupe::state
