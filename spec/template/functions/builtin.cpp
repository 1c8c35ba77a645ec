// The functions that Go gives every template.
#include <algorithm>
#include <array>
#include <compare>

#include "spec/template/functions/function.hpp"
#include "spec/template/print.hpp"
#include "spec/text/escape.hpp"
#include "spec/text/utf8.hpp"

namespace troupe::templating {
namespace {

using kind = value::kind;

bool is_text(const value& given) {
  return given.is(kind::string) || (given.is(kind::record) && given.named_type()->text != nullptr);
}

std::partial_ordering compare(const value& left, const value& right) {
  if (left.is(kind::integer) && right.is(kind::integer)) return left.integer() <=> right.integer();
  if (left.is_number() && right.is_number()) return left.real() <=> right.real();
  if (is_text(left) && is_text(right)) return left.text() <=> right.text();
  reject("{} cannot be compared with {}", left.type_name(), right.type_name());
}

bool equals(const value& left, const value& right) {
  if (left.is_none() || right.is_none()) return left.is_none() == right.is_none();
  if (left.which() == right.which() && (left.is(kind::boolean) || left.is(kind::record))) {
    return is_text(left) ? left.text() == right.text() : are_alike(left, right);
  }
  return std::is_eq(compare(left, right));
}

value equals_any(arguments given) {
  return std::ranges::any_of(given.all.subspan(1),
                             [&](const value& other) { return equals(given[0], other); });
}

std::size_t length_of(const value& given) {
  if (given.is(kind::string)) return given.string().size();
  if (given.is(kind::map)) return given.entries().size();
  if (is_text(given)) return given.text().size();
  if (!given.is(kind::list) && !given.is_none()) given.reject_as("a list, a map or a string");
  return given.items().size();
}

std::size_t place_below(const value& given, std::size_t end) {
  if (given.integer() < 0 || static_cast<std::size_t>(given.integer()) >= end) {
    reject("the index is out of range");
  }
  return static_cast<std::size_t>(given.integer());
}

value index(arguments given) {
  value found = given[0];
  for (const value& key : given.all.subspan(1)) {
    value inner;
    if (found.is(kind::map)) {
      const value* entry = found.find(key.text());
      inner = entry != nullptr ? *entry : found.zero();
    } else if (found.is(kind::string)) {
      inner = static_cast<unsigned char>(found.string()[place_below(key, length_of(found))]);
    } else if (found.is(kind::list)) {
      inner = found.items()[place_below(key, length_of(found))];
    } else if (found.named_type() == nullptr || !found.is_none()) {
      found.reject_as("a list, a map or a string");
    }
    found = std::move(inner);
  }
  return found;
}

value slice(arguments given) {
  const std::size_t length = length_of(given[0]);
  const std::size_t end = given.size() > 2 ? place_below(given[2], length + 1) : length;
  const std::size_t begin = given.size() > 1 ? place_below(given[1], end + 1) : 0;
  if (is_text(given[0])) return given.text(0).substr(begin, end - begin);
  return value::list_of(std::span(given[0].items()).subspan(begin, end - begin));
}

value print_line(arguments given) {
  std::string out;
  std::string_view gap;
  for (const value& each : given.all)
    append_text(out.append(std::exchange(gap, " ")), sprint(each));
  return out + '\n';
}

std::string shown(arguments given) {
  if (given.size() != 1) return sprint(given.all);
  std::string text;
  append_shown(text, given[0]);
  return text;
}

value escape_html(arguments given) {
  constexpr std::string_view unsafe("\"'&<>\0", 6);
  constexpr std::array entities{"&#34;", "&#39;", "&amp;", "&lt;", "&gt;", "\uFFFD"};
  std::string out;
  for (const char& letter : shown(given)) {
    const auto at = unsafe.find(letter);
    out += at == unsafe.npos ? std::string_view(&letter, 1) : entities.at(at);
  }
  return out;
}

value escape_script(arguments given) {
  std::string out;
  const std::string text = shown(given);
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view before = rest;
    const char32_t code = spec::take_code_point(rest);
    if (code < U' ' || std::u32string_view(U"<>&=\u2028\u2029").find(code) != text.npos) {
      out += fmt::format("\\u{:04X}", static_cast<std::uint32_t>(code));
      continue;
    }
    if (code == U'\\' || code == U'\'' || code == U'"') out += '\\';
    out += before.substr(0, before.size() - rest.size());
  }
  return out;
}

constexpr auto table = std::to_array<function>({
    {"and", 1, many},
    {"or", 1, many},
    {"not", 1, 1, [](arguments a) -> value { return !a[0].is_true(); }},
    {"eq", 2, many, equals_any},
    {"ne", 2, 2, [](arguments a) -> value { return !equals(a[0], a[1]); }},
    {"lt", 2, 2, [](arguments a) -> value { return std::is_lt(compare(a[0], a[1])); }},
    {"le", 2, 2, [](arguments a) -> value { return std::is_lteq(compare(a[0], a[1])); }},
    {"gt", 2, 2, [](arguments a) -> value { return std::is_gt(compare(a[0], a[1])); }},
    {"ge", 2, 2, [](arguments a) -> value { return std::is_gteq(compare(a[0], a[1])); }},
    {"len", 1, 1, [](arguments a) -> value { return length_of(a[0]); }},
    {"index", 1, many, index},
    {"slice", 1, 4, slice},
    // No value here is a function.
    {"call", 1, many, [](arguments a) -> value { a[0].reject_as("a function"); }},
    {"print", 0, many, [](arguments a) -> value { return sprint(a.all); }},
    {"printf", 1, many, [](arguments a) -> value { return sprintf(a.text(0), a.all.subspan(1)); }},
    {"println", 0, many, print_line},
    {"html", 0, many, escape_html},
    {"js", 0, many, escape_script},
    {"urlquery", 0, many, [](arguments a) -> value { return spec::query_escaped(shown(a)); }},
});

}  // namespace

std::span<const function> builtin_functions() { return table; }

}  // namespace troupe::templating
