#pragma once

#include <sys/stat.h>
#include <filesystem>
#include <string_view>

#include "state/base/result.hpp"

namespace troupe::drivers {

// Replaces a whole file, and returns once it is on the disk. A crash leaves the old one or the new.
// Its own folder is made if it is missing, for its owner alone.
result<> store_durably(const std::filesystem::path& file, std::string_view bytes, mode_t mode);

}  // namespace troupe::drivers
