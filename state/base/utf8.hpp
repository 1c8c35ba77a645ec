// Protobuf refuses to parse a string field that is not UTF-8, so text from outside must pass
// through one of these before it goes into a record.
#pragma once

#include <string>
#include <string_view>

namespace troupe {

bool is_utf8(std::string_view text);

// Replaces each byte that is not part of a UTF-8 character with U+FFFD.
std::string mend_utf8(std::string_view text);

}  // namespace troupe
