// Values as text, the way that Go's fmt package writes them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "spec/template/value.hpp"

namespace troupe::templating {

// Counts the work, and keeps to the limit on text.
void append_text(std::string& out, std::string_view text);
// As an action prints it.
void append_shown(std::string& out, const value& given);

std::string sprint(const value& given);
std::string sprint(std::span<const value> given);
std::string sprintf(std::string_view format, std::span<const value> given);

// The fewest digits that read back the same. An exponent from `least` up to `limit` is left out.
std::string shortest(double real, int least, int limit);
// As a literal of Go's.
std::string go_quoted(std::string_view text, char quote = '"', bool only_ascii = false);

}  // namespace troupe::templating
