#include <algorithm>
#include <array>
#include <cctype>

#include "spec/template/functions/function.hpp"
#include "spec/template/print.hpp"
#include "spec/text/path.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::templating {
namespace {

bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_space(char letter) { return spec::white_space.find(letter) != std::string::npos; }

std::size_t count_of(const value& given) {
  if (given.integer() < 0) reject("the count must not be negative");
  check_text_size(static_cast<std::size_t>(given.integer()));
  return static_cast<std::size_t>(given.integer());
}

// With no separator, the pieces are characters.
std::vector<std::string_view> pieces_of(std::string_view text, std::string_view separator,
                                        std::int64_t most = -1) {
  std::vector<std::string_view> pieces;
  if (most == 0 || (text.empty() && separator.empty())) return pieces;
  while (std::ssize(pieces) + 1 != most) {
    spend(1);
    std::string_view rest = text;
    if (separator.empty()) spec::take_code_point(rest);
    const auto end = separator.empty() ? text.size() - rest.size() : position_of(separator, text);
    if (end >= text.size()) break;
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  pieces.push_back(text);
  return pieces;
}

std::string replaced(const std::string& text, std::string_view from, const std::string& to) {
  const auto pieces = pieces_of(text, from);
  check_text_size(pieces.size(), to.size());
  const std::string edge = from.empty() ? to : "";
  return fmt::format("{}{}{}", edge, fmt::join(pieces, to), text.empty() ? "" : edge);
}

value replace(arguments given) { return replaced(given.text(2), given.text(0), given.text(1)); }

value split_trimmed(arguments given) {
  const std::string text(spec::trim(given.text(1)));
  return text.empty() ? value(value::list()) : value::list_of(pieces_of(text, given.text(0)));
}

value split_to_map(arguments given) {
  value::map entries;
  const value pairs = split_trimmed({.all = std::array{given[0], given[2]}});
  for (const value& pair : pairs.items()) {
    const auto parts = pieces_of(pair.string(), given.text(1), 2);
    if (parts.size() == 2) entries[std::string(parts[0])] = parts[1];
  }
  return {std::move(entries), ""};
}

value numbered(const std::vector<std::string_view>& pieces) {
  value::map entries;
  for (const auto piece : pieces) entries.emplace(fmt::format("_{}", entries.size()), piece);
  return {std::move(entries), ""};
}

// Sprig leaves out what is nil, and prints all else.
std::string joined(std::span<const value> items, std::string_view separator,
                   std::string (*write)(const value&) = sprint) {
  std::string out;
  std::string_view gap;
  for (const value& item : items) {
    if (!item.is_none()) append_text(out.append(std::exchange(gap, separator)), write(item));
  }
  return out;
}

value join(arguments given) {
  return joined(given[1].is(value::kind::list) ? given.items(1) : given.all.subspan(1),
                given.text(0));
}

value trim_letters(arguments given) {
  const std::u32string letters = spec::to_code_points(given.text(0));
  std::u32string text = spec::to_code_points(given.text(1));
  spend(text.size(), 1 + (letters.size() / step_cost));
  text.erase(text.find_last_not_of(letters) + 1);
  return spec::to_utf8(text.erase(0, text.find_first_not_of(letters)));
}

value trim_space(arguments given) { return spec::trim(given.text(0)); }

value trim_prefix(arguments given) {
  const std::string text = given.text(1);
  return text.substr(text.starts_with(given.text(0)) ? given.text(0).size() : 0);
}

value trim_suffix(arguments given) {
  const std::string text = given.text(1);
  return text.substr(0, text.size() - (text.ends_with(given.text(0)) ? given.text(0).size() : 0));
}

value lower(arguments given) { return spec::to_lower(given.text(0)); }
value upper(arguments given) { return spec::to_upper(given.text(0)); }

// By Unicode's rules, where a word goes on past an apostrophe or a dot, and may start with digits.
value title(arguments given) {
  const std::string text = given.text(0);
  std::string out;
  bool awaits_letter = true;
  for (const std::string_view letter : pieces_of(text, "")) {
    out += awaits_letter ? spec::to_upper(letter) : std::string(letter);
    if (letter.size() > 1 || spec::is_letter(letter[0])) {
      awaits_letter = false;
    } else if (!spec::is_digit(letter[0]) && !spec::is_one_of(letter, "' . _ :")) {
      awaits_letter = true;
    }
  }
  return out;
}

template <std::string (*Change)(std::string_view)>
value change_initials(arguments given) {
  const std::string text = given.text(0);
  std::string out;
  bool starts_word = true;
  for (const std::string_view letter : pieces_of(text, "")) {
    out += starts_word ? Change(letter) : std::string(letter);
    starts_word = letter.size() == 1 && std::isalnum(letter[0] & 0xff) == 0 && letter[0] != '_';
  }
  return out;
}

// "HTTPServer x" has the words "http", "server" and "x".
template <char Separator>
value separate_words(arguments given) {
  const std::string text = given.text(0);
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool follows_word = at > 0 && std::isalnum(text[at - 1] & 0xff) != 0;
    const bool ends_capitals = std::islower(text[at + 1] & 0xff) != 0;
    if (is_upper(text[at]) && follows_word && (!is_upper(text[at - 1]) || ends_capitals))
      out += Separator;
    out += text[at] == '-' || text[at] == '_' || is_space(text[at]) ? Separator : text[at];
  }
  return spec::to_lower(out);
}

value camel_case(arguments given) {
  std::string out;
  const std::string words = separate_words<' '>(given).string();
  for (const auto word : pieces_of(words, " "))
    if (!word.empty())
      out.append(1, static_cast<char>(std::toupper(word[0] & 0xff))).append(word.substr(1));
  return out;
}

value initials(arguments given) {
  std::string out;
  const std::string text = given.text(0);
  spend(text.size(), step_cost / 2);
  for (const auto word : spec::words(text)) out += pieces_of(word, "", 2).front();
  return out;
}

value indent_filled_lines(arguments given) {
  const std::string margin(count_of(given[0]), ' ');
  const std::string text = given.text(1);
  std::string out;
  std::string_view gap;
  for (const auto line : pieces_of(text, "\n")) {
    append_text(out.append(std::exchange(gap, "\n")), line.empty() ? "" : margin);
    out += line;
  }
  return out;
}

std::string indented(arguments given) {
  const std::string margin(count_of(given[0]), ' ');
  return margin + replaced(given.text(1), "\n", '\n' + margin);
}

value repeat(arguments given) {
  const std::string text = given.text(1);
  const std::size_t size = count_of(given[0]) * text.size();
  check_text_size(size);
  std::string out = text.substr(0, size);
  while (out.size() < size) out.append(out, 0, size - out.size());
  return out;
}

value substring(arguments given) {
  const std::string text = given.text(2);
  const std::int64_t begin = std::max<std::int64_t>(given.integer(0), 0);
  const std::int64_t end =
      given.integer(1) < 0 ? std::ssize(text) : std::min(given.integer(1), std::ssize(text));
  if (begin > end) reject("the start is past the end");
  return text.substr(begin, end - begin);
}

value truncate(arguments given) {
  const std::string text = given.text(1);
  const std::int64_t kept = std::clamp(given.integer(0), -std::ssize(text), std::ssize(text));
  return kept < 0 ? text.substr(text.size() + kept) : text.substr(0, kept);
}

value abbreviate(arguments given) {
  const std::string text = given.text(1);
  const std::int64_t width = given.integer(0);
  return width < 4 || std::ssize(text) <= width ? text : text.substr(0, width - 3) + "...";
}

value without_spaces(arguments given) {
  std::string text = given.text(0);
  std::erase_if(text, is_space);
  return text;
}

value wrap(arguments given) {
  const std::string text = given.text(1);
  std::string out;
  std::size_t line = 0;
  for (const auto word : pieces_of(text, " ")) {
    const bool fits = out.size() - line + 1 + word.size() <= count_of(given[0]);
    if (out.size() > line) out += fits ? ' ' : '\n';
    if (!fits) line = out.size();
    out += word;
  }
  return out;
}

value folder_name(arguments given) {
  return spec::clean_path(given.name(0).substr(0, given.text(0).rfind('/') + 1));
}

value extension(arguments given) {
  const std::string path = given.text(0);
  const auto last = path.find_last_of("./");
  return last == path.npos || path[last] == '/' ? "" : path.substr(last);
}

std::string double_quoted(const value& given) { return go_quoted(sprint(given)); }
std::string single_quoted(const value& given) { return fmt::format("'{}'", sprint(given)); }

constexpr auto table = std::to_array<function>({
    {"indent", 2, 2, indent_filled_lines},
    {"join", 2, 2, join},
    {"replaceAll", 3, 3, replace},
    {"split", 2, 2, split_trimmed},
    {"splitToMap", 3, 3, split_to_map},
    {"toLower", 1, 1, lower},
    {"toTitle", 1, 1, title},
    {"toUpper", 1, 1, upper},
    {"trim", 2, 2, trim_letters},
    {"trimPrefix", 2, 2, trim_prefix},
    {"trimSpace", 1, 1, trim_space},
    {"trimSuffix", 2, 2, trim_suffix},

    {"sprig_abbrev", 2, 2, abbreviate},
    {"sprig_base", 1, 1, [](arguments a) -> value { return spec::base_name(a.text(0)); }},
    {"sprig_camelcase", 1, 1, camel_case},
    {"sprig_cat", 0, many, [](arguments a) -> value { return joined(a.all, " "); }},
    {"sprig_clean", 1, 1, [](arguments a) -> value { return spec::clean_path(a.name(0)); }},
    {"sprig_contains", 2, 2,
     [](arguments a) -> value { return position_of(a.text(0), a.text(1)) != std::string::npos; }},
    {"sprig_dir", 1, 1, folder_name},
    {"sprig_ext", 1, 1, extension},
    {"sprig_hasPrefix", 2, 2,
     [](arguments a) -> value { return a.text(1).starts_with(a.text(0)); }},
    {"sprig_hasSuffix", 2, 2, [](arguments a) -> value { return a.text(1).ends_with(a.text(0)); }},
    {"sprig_indent", 2, 2, [](arguments a) -> value { return indented(a); }},
    {"sprig_initials", 1, 1, initials},
    {"sprig_isAbs", 1, 1, [](arguments a) -> value { return a.text(0).starts_with('/'); }},
    {"sprig_join", 2, 2, join},
    {"sprig_kebabcase", 1, 1, separate_words<'-'>},
    {"sprig_lower", 1, 1, lower},
    {"sprig_nindent", 2, 2, [](arguments a) -> value { return '\n' + indented(a); }},
    {"sprig_nospace", 1, 1, without_spaces},
    {"sprig_plural", 3, 3, [](arguments a) { return a[a.integer(2) == 1 ? 0 : 1]; }},
    {"sprig_quote", 0, many,
     [](arguments a) -> value { return joined(a.all, " ", double_quoted); }},
    {"sprig_repeat", 2, 2, repeat},
    {"sprig_replace", 3, 3, replace},
    {"sprig_snakecase", 1, 1, separate_words<'_'>},
    {"sprig_split", 2, 2, [](arguments a) { return numbered(pieces_of(a.text(1), a.text(0))); }},
    {"sprig_splitList", 2, 2,
     [](arguments a) { return value::list_of(pieces_of(a.text(1), a.text(0))); }},
    {"sprig_splitn", 3, 3,
     [](arguments a) { return numbered(pieces_of(a.text(2), a.text(0), a.integer(1))); }},
    {"sprig_squote", 0, many,
     [](arguments a) -> value { return joined(a.all, " ", single_quoted); }},
    {"sprig_substr", 3, 3, substring},
    {"sprig_title", 1, 1, change_initials<spec::to_upper>},
    {"sprig_toString", 1, 1, [](arguments a) -> value { return sprint(a[0]); }},
    {"sprig_trim", 1, 1, trim_space},
    {"sprig_trimAll", 2, 2, trim_letters},
    {"sprig_trimPrefix", 2, 2, trim_prefix},
    {"sprig_trimSuffix", 2, 2, trim_suffix},
    {"sprig_trunc", 2, 2, truncate},
    {"sprig_untitle", 1, 1, change_initials<spec::to_lower>},
    {"sprig_upper", 1, 1, upper},
    {"sprig_wrap", 2, 2, wrap},
});

}  // namespace

std::span<const function> text_functions() { return table; }

}  // namespace troupe::templating
