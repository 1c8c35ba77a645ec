// Unpacks what libarchive reads, through the file layer, so that no entry gets out of its folder.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>

#include "drivers/files/folder.hpp"

struct archive;

namespace troupe::drivers {

using archive_handle = std::unique_ptr<archive, int (*)(archive*)>;

struct unpack_rules {
  std::uint64_t max_bytes = 0;  // Past it, the error is fault::overloaded.
  std::uint64_t max_entries = std::numeric_limits<std::uint64_t>::max();
  bool keep_owners = false;
};

// Makes files, folders and links. Devices and set-user-ID bits are left out.
result<> unpack(archive* opened, const folder& into, const unpack_rules& rules);

tl::unexpected<error> archive_failure(archive* stream);

}  // namespace troupe::drivers
