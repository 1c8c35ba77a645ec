// An ephemeral disk is an allocation's alloc/data, with the `local` folder of each of its tasks.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/files/allocation_folder.hpp"

namespace troupe::drivers {

// Moves the disk in the folder `from` to an allocation that has not started. Safe to repeat.
result<> move_disk(const folder& from, const allocation_folder& to,
                   const std::vector<std::string>& tasks);

// Writes a disk's files, folders and links as a tar stream. `write` returns false to give up.
result<> pack_disk(const folder& from, const std::vector<std::string>& tasks,
                   const std::function<bool(std::string_view)>& write);

// Unpacks what pack_disk wrote. It fails rather than write more than `max_bytes`.
result<> unpack_disk(const descriptor& tar, const folder& into, std::uint64_t max_bytes);

}  // namespace troupe::drivers
