#include <re2/re2.h>
#include <algorithm>
#include <array>

#include "spec/hcl/functions/function.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

std::u32string letters_of(const value& given) { return spec::to_code_points(given.to_text()); }

// An empty separator splits between letters.
std::vector<std::string> pieces_of(std::string_view text, std::string_view separator) {
  std::vector<std::string> pieces;
  if (separator.empty()) {
    check_size(static_cast<number>(text.size()) * step_cost);
    for (const char32_t letter : spec::to_code_points(text)) {
      pieces.push_back(spec::to_utf8({&letter, 1}));
    }
  } else {
    check_size(static_cast<number>(std::ranges::count(text, separator.front())) * sizeof(text));
    const std::vector<std::string_view> views = spec::split(text, separator);
    check_size(static_cast<number>(views.size()) * step_cost);
    pieces.assign(views.begin(), views.end());
  }
  return pieces;
}

value joined(const std::vector<std::string>& pieces, std::string_view separator) {
  check_size(static_cast<number>(pieces.size()) * static_cast<number>(separator.size()));
  return value(fmt::to_string(fmt::join(pieces, separator)));
}

value split(arguments given) {
  value::list items;
  for (std::string& piece : pieces_of(given[1].to_text(), given[0].to_text())) {
    items.emplace_back(std::move(piece));
  }
  return value(std::move(items));
}

value join(arguments given) {
  std::vector<std::string> pieces;
  for (const value& list : given.subspan(1)) {
    for (const value& item : list.items()) pieces.push_back(item.to_text());
  }
  return joined(pieces, given[0].to_text());
}

value replace(arguments given) {
  const std::string wanted = given[1].to_text();
  std::vector<std::string> pieces = pieces_of(given[0].to_text(), wanted);
  if (wanted.empty()) {
    pieces.emplace(pieces.begin());
    pieces.emplace_back();
  }
  return joined(pieces, given[2].to_text());
}

value indent(arguments given) {
  const std::int64_t width = given[0].to_integer();
  if (width < 0) given[0].reject_as("a width of 0 or more");
  check_size(static_cast<number>(width));
  return joined(pieces_of(given[1].to_text(), "\n"),
                "\n" + std::string(static_cast<std::size_t>(width), ' '));
}

bool is_word_letter(char letter) {
  return spec::is_letter(letter) || spec::is_digit(letter) || letter == '_';
}

// Appends `replacement` with $1, $name and ${name} filled in.
void expand(std::string_view replacement, const RE2& pattern,
            const std::vector<re2::StringPiece>& groups, std::string& out) {
  while (!replacement.empty()) {
    const bool braced = replacement.starts_with("${");
    const std::string_view after = replacement.substr(braced ? 2 : 1);
    const std::string_view name(after.begin(), replacement.starts_with('$')
                                                   ? std::ranges::find_if_not(after, is_word_letter)
                                                   : after.begin());
    if (name.empty() || (braced && !after.substr(name.size()).starts_with('}'))) {
      out += replacement.front();
      replacement.remove_prefix(replacement.starts_with("$$") ? 2 : 1);
      continue;
    }
    const auto& named = pattern.NamedCapturingGroups();
    const auto found = named.find(std::string(name));
    const std::size_t index = found != named.end()
                                  ? static_cast<std::size_t>(found->second)
                                  : spec::parse_integer<std::size_t>(name).value_or(groups.size());
    if (index < groups.size()) out.append(groups[index].begin(), groups[index].end());
    check_size(out.size());
    replacement = after.substr(name.size() + (braced ? 1 : 0));
  }
}

value regex_replace(arguments given, budget& work) {
  const std::string text = given[0].to_text();
  const std::string replacement = given[2].to_text();
  const RE2 pattern(given[1].to_text(), RE2::Quiet);
  if (!pattern.ok()) reject({}, "the pattern is not valid: {}", pattern.error());
  std::vector<re2::StringPiece> groups(static_cast<std::size_t>(pattern.NumberOfCapturingGroups()) +
                                       1);
  // One search cannot be interrupted, so it is paid for first. At worst it follows every
  // instruction for every byte, and copies the groups each time.
  constexpr std::size_t groups_per_step = 8;
  const auto instructions = static_cast<std::size_t>(pattern.ProgramSize());
  work.charge(instructions * (step_cost + text.size() * (1 + groups.size() / groups_per_step)));
  std::string out;
  std::size_t copied = 0;
  std::size_t matches = 0;
  for (std::size_t from = 0;
       from <= text.size() && pattern.Match(text, from, text.size(), RE2::UNANCHORED, groups.data(),
                                            static_cast<int>(groups.size()));) {
    work.check_time();  // Each search may have looked as far as the end.
    const auto begin = static_cast<std::size_t>(groups[0].data() - text.data());
    const std::size_t end = begin + groups[0].size();
    out.append(text, copied, begin - copied);
    // An empty match straight after another match does not count.
    if (end > copied || matches == 0) expand(replacement, pattern, groups, out);
    check_size(static_cast<number>(++matches) *
               static_cast<number>(replacement.size() + step_cost));
    copied = end;
    from = end;
    if (begin < end) continue;
    ++from;
    while (from < text.size() && (static_cast<unsigned char>(text[from]) & 0xc0U) == 0x80U) ++from;
  }
  return value(out.append(text, copied));
}

value substring(arguments given) {
  const std::u32string letters = letters_of(given[0]);
  std::int64_t offset = given[1].to_integer();
  if (offset < 0) offset += std::ssize(letters);
  offset = std::clamp<std::int64_t>(offset, 0, std::ssize(letters));
  const std::int64_t length = given[2].to_integer();
  return value(spec::to_utf8(
      letters.substr(static_cast<std::size_t>(offset),
                     length < 0 ? letters.size() : static_cast<std::size_t>(length))));
}

value title(arguments given) {
  std::u32string letters = letters_of(given[0]);
  const std::u32string capitals = spec::to_code_points(spec::to_upper(given[0].to_text()));
  bool starts_word = true;
  for (std::size_t i = 0; i < letters.size(); ++i) {
    if (starts_word) letters[i] = capitals[i];
    starts_word = letters[i] < 0x80 && !is_word_letter(static_cast<char>(letters[i]));
  }
  return value(spec::to_utf8(letters));
}

constexpr std::u32string_view unicode_space =
    U" \t\n\v\f\r\u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008"
    U"\u2009\u200a\u2028\u2029\u202f\u205f\u3000";

// With one argument, it cuts white space.
value trim(arguments given) {
  std::u32string letters = letters_of(given[0]);
  std::u32string cut = given.size() > 1 ? letters_of(given[1]) : std::u32string(unicode_space);
  std::ranges::sort(cut);
  const auto is_cut = [&](char32_t letter) { return std::ranges::binary_search(cut, letter); };
  while (!letters.empty() && is_cut(letters.back())) letters.pop_back();
  letters.erase(letters.begin(), std::ranges::find_if_not(letters, is_cut));
  return value(spec::to_utf8(letters));
}

value trim_prefix(arguments given) {
  const std::string text = given[0].to_text();
  const std::string prefix = given[1].to_text();
  return value(text.substr(text.starts_with(prefix) ? prefix.size() : 0));
}

value trim_suffix(arguments given) {
  const std::string text = given[0].to_text();
  const std::string suffix = given[1].to_text();
  return value(text.substr(0, text.size() - (text.ends_with(suffix) ? suffix.size() : 0)));
}

value chomp(arguments given) {
  const std::string text = given[0].to_text();
  return value(text.substr(0, text.find_last_not_of("\r\n") + 1));
}

constexpr auto table = std::to_array<function>({
    {"chomp", 1, 1, chomp},
    {"endswith", 2, 2,
     [](arguments given) { return value(given[0].to_text().ends_with(given[1].to_text())); }},
    {"indent", 2, 2, indent},
    {"join", 2, any_number, join},
    {"lower", 1, 1, [](arguments given) { return value(spec::to_lower(given[0].to_text())); }},
    metered("regex_replace", 3, 3, regex_replace),
    {"replace", 3, 3, replace},
    {"split", 2, 2, split},
    {"startswith", 2, 2,
     [](arguments given) { return value(given[0].to_text().starts_with(given[1].to_text())); }},
    {"strlen", 1, 1,
     [](arguments given) { return value::count(spec::count_letters(given[0].to_text())); }},
    {"strrev", 1, 1, reversed_text},
    {"substr", 3, 3, substring},
    {"title", 1, 1, title},
    {"trim", 2, 2, trim},
    {"trimprefix", 2, 2, trim_prefix},
    {"trimspace", 1, 1, trim},
    {"trimsuffix", 2, 2, trim_suffix},
    {"upper", 1, 1, [](arguments given) { return value(spec::to_upper(given[0].to_text())); }},
});

}  // namespace

value reversed_text(arguments given) {
  std::u32string letters = letters_of(given[0]);
  std::ranges::reverse(letters);
  return value(spec::to_utf8(letters));
}

std::span<const function> text_functions() { return table; }

}  // namespace troupe::hcl
