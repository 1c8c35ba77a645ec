#include "apps/cli/shell/line.hpp"

#include <utility>

#include "spec/text/words.hpp"

namespace troupe::cli {
namespace {

constexpr std::string_view special_in_double_quotes = "$`\"\\";

bool is_in(std::string_view set, char each) { return set.find(each) != std::string_view::npos; }

bool is_harmless(char each) {
  constexpr unsigned char first_beyond_ascii = 0x80;
  return spec::is_letter(each) || spec::is_digit(each) || is_in("_-./:=%+,", each) ||
         static_cast<unsigned char>(each) >= first_beyond_ascii;
}

}  // namespace

typed_line::typed_line(std::string_view text) {
  bool in_word = false;
  for (const char each : text) {
    if (std::exchange(ends_in_escape, false)) {
      if (each == '\n') continue;
      if (open_quote != '\0' && !is_in(special_in_double_quotes, each)) current += '\\';
      current += each;
    } else if (each == '\\' && open_quote != '\'') {
      ends_in_escape = true;
      continue;
    } else if (open_quote == '\0' && is_in(spec::white_space, each)) {
      if (std::exchange(in_word, false)) words.push_back(std::exchange(current, {}));
      continue;
    } else if (open_quote == '\0' && is_in("'\"", each)) {
      open_quote = each;
    } else if (each == open_quote) {
      open_quote = '\0';
    } else {
      current += each;
    }
    in_word = true;
  }
}

std::string typed_line::quoted(std::string_view more) const {
  std::string text;
  for (const char each : more) {
    // Only outside quotes does a backslash take the meaning from these.
    if ((open_quote == '\'' && each == '\'') || (open_quote == '"' && each == '!')) {
      text += {open_quote, '\\', each, open_quote};
      continue;
    }
    if (open_quote == '"' ? is_in(special_in_double_quotes, each)
                          : open_quote == '\0' && !is_harmless(each)) {
      text += '\\';
    }
    text += each;
  }
  return text;
}

}  // namespace troupe::cli
