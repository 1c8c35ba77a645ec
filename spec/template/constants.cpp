// Go's literals.
#include <algorithm>
#include <charconv>
#include <limits>

#include "spec/template/syntax.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::templating {
namespace {

struct escaped {
  char32_t code = 0;
  bool is_byte = true;
};

// `rest` starts after the backslash.
escaped take_escape(std::string_view& rest, char quote) {
  constexpr std::string_view letters = "abfnrtv\\";
  const char letter = rest.empty() ? '\n' : rest.front();
  if (const auto simple = letters.find(letter); simple != letters.npos || letter == quote) {
    rest.remove_prefix(1);
    return {static_cast<char32_t>(letter == quote ? quote : "\a\b\f\n\r\t\v\\"[simple])};
  }
  const bool is_octal = spec::is_digit(letter);
  const auto hexadecimal = std::string_view("xuU").find(letter);
  if (!is_octal && hexadecimal == letters.npos) {
    reject(R"(a backslash here starts no escape: write \\ for one, or use `raw quotes`)");
  }
  if (!is_octal) rest.remove_prefix(1);
  const std::size_t digits = is_octal ? 3 : std::size_t{2} << hexadecimal;
  const auto code = spec::parse_integer<std::uint32_t>(rest.substr(0, digits), is_octal ? 8 : 16);
  const bool is_byte = digits < 4;
  if (!code || rest.size() < digits || *code > (is_byte ? 0xffU : 0x10ffffU) ||
      (*code >= 0xd800U && *code < 0xe000U)) {
    reject("an escape here names no character");
  }
  rest.remove_prefix(digits);
  return {*code, is_byte};
}

std::size_t length_of_number(std::string_view rest) {
  const bool is_hexadecimal = rest.substr(0, 3).find_first_of("xX") != rest.npos;
  const std::string_view exponents = is_hexadecimal ? "pP" : "eE";
  std::size_t length = 1;
  for (; length < rest.size(); ++length) {
    const char next = rest[length];
    const bool is_sign =
        (next == '+' || next == '-') && exponents.find(rest[length - 1]) != rest.npos;
    if (!spec::is_letter(next) && !spec::is_digit(next) && next != '_' && next != '.' && !is_sign)
      break;
  }
  return length;
}

}  // namespace

std::string take_quoted(std::string_view& rest) {
  std::string text;
  if (rest.front() == '`') {
    const auto end = rest.find('`', 1);
    if (end == rest.npos) reject("this string is never closed");
    text = rest.substr(1, end - 1);
    std::erase(text, '\r');
    rest.remove_prefix(end + 1);
    return text;
  }
  for (rest.remove_prefix(1); !rest.starts_with('"');) {
    if (rest.empty() || rest.front() == '\n') reject("this string is not closed on its line");
    const char letter = rest.front();
    rest.remove_prefix(1);
    if (letter != '\\') {
      text += letter;
    } else if (const escaped taken = take_escape(rest, '"'); taken.is_byte) {
      text += static_cast<char>(taken.code);
    } else {
      text += spec::to_utf8({&taken.code, 1});
    }
  }
  rest.remove_prefix(1);
  return text;
}

value take_character(std::string_view& rest) {
  rest.remove_prefix(1);
  std::u32string letters;
  if (rest.starts_with('\\')) {
    rest.remove_prefix(1);
    letters += take_escape(rest, '\'').code;
  } else {
    const std::string_view inside = rest.substr(0, rest.find('\''));
    letters = spec::to_code_points(inside);
    rest.remove_prefix(inside.size());
  }
  if (letters.size() != 1 || !rest.starts_with('\'')) {
    reject(R"(single quotes hold one character: write a string in "double quotes")");
  }
  rest.remove_prefix(1);
  return letters.front();
}

value take_number(std::string_view& rest) {
  const std::string_view written = rest.substr(0, length_of_number(rest));
  rest.remove_prefix(written.size());
  if (written.ends_with('i')) reject("complex numbers are not supported");
  const bool is_negative = written.front() == '-';
  std::string digits = spec::to_lower(written.substr(is_negative || written[0] == '+' ? 1 : 0));
  std::erase(digits, '_');

  int base = 10;
  for (const auto& [prefix, meant] : {std::pair("0x", 16), {"0o", 8}, {"0b", 2}}) {
    if (base == 10 && digits.starts_with(prefix)) base = meant;
  }
  if (base != 10) digits.erase(0, 2);
  if (digits.find_first_of(base == 16 ? ".p" : ".e") != digits.npos) {
    double real = 0;
    const char* end = digits.data() + digits.size();
    const auto read = std::from_chars(
        digits.data(), end, real, base == 16 ? std::chars_format::hex : std::chars_format::general);
    if (read.ec == std::errc() && read.ptr == end) return is_negative ? -real : real;
  } else if (const auto whole = spec::parse_integer<std::int64_t>(
                 is_negative ? '-' + digits : digits,
                 base == 10 && digits.starts_with('0') ? 8 : base)) {
    return *whole;
  }
  reject("{:?} is not a number that fits in 64 bits", written.substr(0, 40));
}

}  // namespace troupe::templating
