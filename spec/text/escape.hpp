// Byte for byte as Go writes them, since the text ends up in jobs and in tasks' files.
#pragma once

#include <string>
#include <string_view>

namespace troupe::spec {

// A JSON string. With `escapes_html`, "<", ">" and "&" are written by their numbers.
std::string json_quoted(std::string_view text, bool escapes_html = true);
// For a URL's query, in which a space is "+".
std::string query_escaped(std::string_view text);

}  // namespace troupe::spec
