#pragma once

#include <string>
#include <string_view>

namespace troupe::drivers {

// 32 hexadecimal digits that stand for the text, the same in every release.
std::string digest_of(std::string_view text);

}  // namespace troupe::drivers
