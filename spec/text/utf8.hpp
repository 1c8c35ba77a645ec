#pragma once

#include <string>
#include <string_view>

namespace troupe::spec {

// The offset of the first byte that is not UTF-8, or npos.
std::size_t find_invalid_utf8(std::string_view text);

std::string_view without_bom(std::string_view text);

// In code points.
std::size_t count_letters(std::string_view text);

// Both skip what is not valid.
std::u32string to_code_points(std::string_view text);
std::string to_utf8(std::u32string_view code_points);

// Takes one character from the start of `rest`, or one byte as U+FFFD if that is not UTF-8.
char32_t take_code_point(std::string_view& rest);

std::string to_upper(std::string_view text);
std::string to_lower(std::string_view text);

}  // namespace troupe::spec
