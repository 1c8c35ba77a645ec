#include "spec/text/escape.hpp"

#include <fmt/format.h>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <cstdint>

#include "spec/text/utf8.hpp"

namespace troupe::spec {

std::string json_quoted(std::string_view text, bool escapes_html) {
  constexpr std::u32string_view brief = U"\"\\\n\r\t";
  std::string out(1, '"');
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view before = rest;
    const char32_t code = take_code_point(rest);
    const std::string_view bytes = before.substr(0, before.size() - rest.size());
    const bool is_html = escapes_html && (code == U'<' || code == U'>' || code == U'&');
    const bool is_invalid = code == U'\uFFFD' && bytes.size() == 1;
    if (const auto at = brief.find(code); at != brief.npos) {
      out += {'\\', "\"\\nrt"[at]};
    } else if (code < U' ' || code == U'\u2028' || code == U'\u2029' || is_html || is_invalid) {
      out += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(code));
    } else {
      out += bytes;
    }
  }
  return out + '"';
}

std::string query_escaped(std::string_view text) {
  boost::urls::encoding_opts how;
  how.space_as_plus = true;
  return boost::urls::encode(text, boost::urls::unreserved_chars, how);
}

}  // namespace troupe::spec
