#include "spec/text/utf8.hpp"

#include <algorithm>
#include <bit>
#include <boost/locale/encoding_utf.hpp>
#include <clocale>
#include <cwctype>

namespace troupe::spec {
namespace {

std::string map_case(std::string_view text, wint_t (*change)(wint_t, locale_t)) {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  std::u32string letters = to_code_points(text);
  for (char32_t& letter : letters) letter = change(letter, unicode);
  return to_utf8(letters);
}

}  // namespace

std::size_t find_invalid_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const auto* next = text.begin(); next != text.end();) {
    const auto offset = static_cast<std::size_t>(next - text.begin());
    const utf::code_point letter = utf::utf_traits<char>::decode(next, text.end());
    if (letter == utf::illegal || letter == utf::incomplete) return offset;
  }
  return std::string_view::npos;
}

std::string_view without_bom(std::string_view text) {
  // A tool that adds one may not notice another's.
  while (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  return text;
}

std::size_t count_letters(std::string_view text) {
  return std::ranges::count_if(text, boost::locale::utf::utf_traits<char>::is_lead);
}

std::u32string to_code_points(std::string_view text) {
  return boost::locale::conv::utf_to_utf<char32_t>(text.begin(), text.end());
}

std::string to_utf8(std::u32string_view code_points) {
  return boost::locale::conv::utf_to_utf<char>(code_points.begin(), code_points.end());
}

char32_t take_code_point(std::string_view& rest) {
  const auto first = static_cast<unsigned char>(rest.front());
  const std::string_view bytes = rest.substr(0, std::max(std::countl_one(first), 1));
  const bool is_valid = first < 0x80U || find_invalid_utf8(bytes) == bytes.npos;
  rest.remove_prefix(is_valid ? bytes.size() : 1);
  if (first < 0x80U) return first;
  return is_valid ? to_code_points(bytes).front() : U'\uFFFD';
}

std::string to_upper(std::string_view text) { return map_case(text, towupper_l); }
std::string to_lower(std::string_view text) { return map_case(text, towlower_l); }

}  // namespace troupe::spec
