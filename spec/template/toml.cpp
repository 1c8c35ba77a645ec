#include <algorithm>
#include <cmath>

#include "spec/template/formats.hpp"
#include "spec/template/print.hpp"
#include "spec/text/words.hpp"

namespace troupe::templating {
namespace {

using kind = value::kind;

std::string toml_key(const std::string& key) {
  return spec::is_name_with("_-", key) ? key : to_json(key, {.escapes_html = false});
}

bool is_table(const value& given) { return untyped(given, false).is(kind::map); }
bool holds_tables(const value& given) {
  return given.is(kind::list) && !given.items().empty() &&
         std::ranges::all_of(given.items(), is_table);
}

void append_inline(std::string& out, const value& typed) {
  const descent inner;
  const value given = untyped(typed, false);
  std::string_view gap;
  if (given.is_none()) reject("TOML cannot hold nil in a list");
  if (given.is(kind::list)) {
    out += '[';
    for (const value& item : given.items())
      append_inline(out.append(std::exchange(gap, ", ")), item);
    out += ']';
  } else if (given.is(kind::map)) {
    out += '{';
    for (const auto& [key, item] : given.entries()) {
      if (!item.is_none())
        append_inline(out.append(std::exchange(gap, ", ")).append(toml_key(key) + " = "), item);
    }
    out += '}';
  } else if (given.is(kind::real) && std::isfinite(given.real())) {
    const std::string digits = shortest(given.real(), -400, 400);
    append_text(out, digits.find('.') == digits.npos ? digits + ".0" : digits);
  } else {
    append_text(out, to_json(given, {.escapes_html = false}));
  }
}

// Plain keys come before tables, as whatever follows a table's heading belongs to it.
void append_table(std::string& out, const value& typed, const std::string& path,
                  std::size_t level) {
  const descent inner;
  const value table = untyped(typed, false);
  const std::string indent(2 * level, ' ');
  for (const auto& [key, item] : table.entries()) {
    spend(1);
    if (item.is_none() || is_table(item) || holds_tables(item)) continue;
    append_inline(out.append(indent).append(toml_key(key)).append(" = "), item);
    out += '\n';
  }
  for (const auto& [key, item] : table.entries()) {
    const std::string name = path + toml_key(key);
    if (is_table(item)) {
      append_text(out, fmt::format("{}{}[{}]\n", level == 0 ? "\n" : "", indent, name));
      append_table(out, item, name + '.', level + 1);
    } else if (holds_tables(item)) {
      for (const value& each : item.items()) {
        append_text(out, fmt::format("\n{}[[{}]]\n", indent, name));
        append_table(out, each, name + '.', level + 1);
      }
    }
  }
}

}  // namespace

std::string to_toml(const value& given) {
  std::string out;
  append_table(out, given, "", 0);
  return std::string(spec::trim(out));
}

}  // namespace troupe::templating
