// The functions that fill a pattern: format and formatlist.
#include <re2/re2.h>
#include <algorithm>
#include <array>
#include <optional>

#include "spec/hcl/functions/function.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

// Such as %-8.2[1]f.
struct verb {
  std::string flags;
  std::string width;
  std::string precision;  // With its dot.
  std::string position;
  char letter = 0;

  [[nodiscard]] bool has(char flag) const { return flags.find(flag) != std::string::npos; }
};

std::string padded(const verb& how, std::string text, bool is_number) {
  const std::size_t width = spec::parse_integer<std::size_t>(how.width).value_or(0);
  const std::size_t missing = width - std::min(width, spec::count_letters(text));
  if (how.has('-')) return text.append(missing, ' ');
  if (!how.has('0')) return text.insert(0, missing, ' ');
  return text.insert(is_number ? text.find_first_not_of("+- ") : 0, missing, '0');
}

// As Go's %g: with an exponent from a million up, and below 0.0001.
std::string shortest_text(const value& given, char letter) {
  const auto amount = static_cast<double>(given.to_number());
  if (amount == 0 || (std::abs(amount) >= 1e-4 && std::abs(amount) < 1e6))
    return given.to_numeral().to_text();
  std::array<char, 32> digits{};
  const std::string text(
      digits.begin(),
      std::to_chars(digits.begin(), digits.end(), amount, std::chars_format::scientific).ptr);
  return letter == 'G' ? spec::to_upper(text) : text;
}

std::string number_text(const verb& how, const value& given) {
  const std::string_view space = how.has(' ') ? " " : "";
  const std::string_view sign = how.has('+') ? "+" : space;
  if (std::string_view("bdoxX").find(how.letter) != std::string_view::npos) {
    const std::string pattern =
        fmt::format("{{:{}{}{}}}", sign, how.has('#') ? "#" : "", how.letter);
    return fmt::format(fmt::runtime(pattern), given.to_integer());
  }
  if (how.precision.empty() && (how.letter == 'g' || how.letter == 'G')) {
    return shortest_text(given, how.letter);
  }
  return fmt::format(fmt::runtime(fmt::format("{{:{}{}{}}}", sign, how.precision, how.letter)),
                     static_cast<double>(given.to_number()));
}

std::string apply(const verb& how, const value& given) {
  if (how.letter == 'v' && given.type() == value::kind::numeric && !how.has('#')) {
    return padded(how, shortest_text(given, how.letter), true);
  }
  if (how.letter == 'v') {
    const bool as_json =
        how.has('#') || given.is_null() || given.is_object() || given.is_sequence();
    return padded(how, as_json ? to_json(given) : given.to_text(), false);
  }
  if (how.letter == 't') return padded(how, value(given.to_bool()).to_text(), false);
  if (how.letter != 's' && how.letter != 'q') return padded(how, number_text(how, given), true);
  std::string text = given.to_text();
  if (!how.precision.empty()) {
    text = spec::to_utf8(spec::to_code_points(text).substr(0, std::stoul(how.precision.substr(1))));
  }
  return padded(how, how.letter == 'q' ? to_json(value(text)) : text, false);
}

value format(arguments given, budget& work) {
  static const RE2 syntax(
      R"(%([-+ 0#]*)(\d{0,5})(\.\d{0,3})?(?:\[(\d{1,5})\])?([vtbdoxXeEfgGsq%]))");
  const std::string pattern = given[0].to_text();
  std::string out;
  std::size_t next = 1;
  std::size_t highest = 0;
  for (re2::StringPiece rest = pattern; !rest.empty(); check_size(out.size())) {
    verb how;
    if (rest[0] != '%') {
      out += rest[0];
      rest.remove_prefix(1);
    } else if (!RE2::Consume(&rest, syntax, &how.flags, &how.width, &how.precision, &how.position,
                             &how.letter)) {
      reject({}, "{:?} does not start with a verb such as %s or %d", rest.ToString());
    } else if (how.letter == '%') {
      out += '%';
    } else {
      if (how.precision == ".") how.precision += '0';
      next = spec::parse_integer<std::size_t>(how.position).value_or(next);
      if (next == 0 || next >= given.size()) reject({}, "there is no argument {} to format", next);
      highest = std::max(highest, next);
      const std::string filled = apply(how, given[next]);
      work.charge(given[next++].size() + filled.size());
      out += filled;
    }
  }
  if (highest + 1 < given.size()) reject({}, "the pattern does not use argument {}", highest + 1);
  return value(std::move(out));
}

value format_list(arguments given, budget& work) {
  const auto first_list = std::ranges::find_if(given, &value::is_sequence);
  const std::size_t length = first_list == given.end() ? 1 : first_list->items().size();
  value::list rows;
  value::list row(given.begin(), given.end());
  for (const value& each : given) {
    if (each.is_sequence() && each.items().size() != length)
      reject({}, "the lists differ in length");
  }
  for (std::size_t size = 0; rows.size() < length; check_size(size)) {
    work.charge(given[0].size() + given.size() * step_cost);
    for (std::size_t i = 1; i < given.size(); ++i) {
      if (given[i].is_sequence()) row[i] = given[i].items()[rows.size()];
    }
    size += rows.emplace_back(format(row, work)).size();
  }
  return value(std::move(rows));
}

constexpr auto table = std::to_array<function>({
    metered("format", 1, any_number, format),
    metered("formatlist", 1, any_number, format_list),
});

}  // namespace

std::span<const function> format_functions() { return table; }

}  // namespace troupe::hcl
