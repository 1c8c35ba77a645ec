// Reading logs and files that may be large, or still growing.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "apps/cli/http.hpp"

namespace troupe::cli {

// Returns that many bytes from the end of a file, or all of a shorter one.
using end_reader = std::function<std::string(std::int64_t bytes)>;

// Reads further back until it has that many lines, however long they are.
std::string last_lines(const end_reader& read_end, std::int64_t count);

// Takes the API's stream of JSON frames, cut anywhere, and passes on the data in them.
byte_sink unframe(byte_sink sink);

}  // namespace troupe::cli
