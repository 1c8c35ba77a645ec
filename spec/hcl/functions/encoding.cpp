#include <absl/strings/escaping.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#include <array>

#include "spec/hcl/functions/function.hpp"
#include "spec/text/escape.hpp"
#include "spec/text/utf8.hpp"

namespace troupe::hcl {
namespace {

void append_json(std::string& out, const value& given) {
  if (given.is_string()) {
    out += spec::json_quoted(given.to_text());
  } else if (!given.is_object() && !given.is_sequence()) {
    out += given.is_null() ? "null" : given.to_text();
  } else {
    out += given.is_object() ? '{' : '[';
    std::string_view separator;
    given.for_each([&](const value& key, const value& element) {
      out += std::exchange(separator, ",");
      if (given.is_object()) {
        append_json(out, key);
        out += ':';
      }
      append_json(out, element);
    });
    out += given.is_object() ? '}' : ']';
  }
}

// Takes RapidJSON's events. A container's parts are the last on the stack when it ends.
struct json_builder : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, json_builder> {
  bool Null() { return push({}); }
  bool Bool(bool truth) { return push(value(truth)); }
  bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    return push(checked_text({text, length}));
  }
  bool RawNumber(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    return push(value(std::string(text, length)).to_numeral());
  }
  bool EndArray(rapidjson::SizeType count) { return push(value(pop(count))); }
  bool EndObject(rapidjson::SizeType count) {
    const value::list parts = pop(2 * std::ptrdiff_t{count});
    value::object entries;
    for (std::size_t i = 0; i < parts.size(); i += 2) entries[parts[i].to_text()] = parts[i + 1];
    return push(value(std::move(entries)));
  }

  bool push(value made) {
    check_size(static_cast<number>(++made_count) * step_cost);
    stack.push_back(std::move(made));
    return true;
  }
  value::list pop(std::ptrdiff_t count) {
    value::list parts(stack.end() - count, stack.end());
    stack.erase(stack.end() - count, stack.end());
    return parts;
  }

  value::list stack;
  std::size_t made_count = 0;
};

// RFC 4180.
std::vector<std::string> take_csv_row(std::string_view& rest) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (; !rest.empty() && (quoted || rest.front() != '\n'); rest.remove_prefix(1)) {
    if (quoted && rest.starts_with("\"\"")) {
      cells.back() += '"';
      rest.remove_prefix(1);
    } else if (rest.front() == '"') {
      quoted = !quoted;
    } else if (rest.front() == ',' && !quoted) {
      check_size(static_cast<number>(cells.size()) * step_cost);
      cells.emplace_back();
    } else if (!rest.starts_with("\r\n")) {
      cells.back() += rest.front();
    }
  }
  if (quoted) reject({}, "a quoted cell is never closed");
  rest.remove_prefix(std::min(rest.find_first_not_of("\r\n"), rest.size()));
  return cells;
}

value csv_decode(arguments given) {
  const std::string text = given[0].to_text();
  std::string_view rest = text;
  rest.remove_prefix(std::min(rest.find_first_not_of("\r\n"), rest.size()));
  if (rest.empty()) reject({}, "there is no header row");
  const std::vector<std::string> names = take_csv_row(rest);
  value::list rows;
  for (std::size_t size = 0; !rest.empty(); check_size(size)) {
    const std::vector<std::string> cells = take_csv_row(rest);
    if (cells.size() != names.size()) {
      reject({}, "row {} has {} cells, and the header {}", rows.size() + 1, cells.size(),
             names.size());
    }
    value::object row;
    for (std::size_t i = 0; i < names.size(); ++i) row[names[i]] = value(cells[i]);
    size += rows.emplace_back(std::move(row)).size();
  }
  return value(std::move(rows));
}

constexpr auto table = std::to_array<function>({
    {"base64decode", 1, 1, [](arguments given) { return checked_text(bytes_of_base64(given[0])); }},
    {"base64encode", 1, 1, [](arguments given) { return base64_of(given[0].to_text()); }},
    {"csvdecode", 1, 1, csv_decode},
    {"jsondecode", 1, 1, [](arguments given) { return from_json(given[0].to_text()); }},
    {"jsonencode", 1, 1, [](arguments given) { return value(to_json(given[0])); }},
    {"urlencode", 1, 1,
     [](arguments given) { return value(spec::query_escaped(given[0].to_text())); }},
});

}  // namespace

std::string to_json(const value& given) {
  std::string out;
  append_json(out, given);
  return out;
}

value from_json(std::string_view text) {
  rapidjson::MemoryStream input(text.data(), text.size());
  json_builder builder;
  const rapidjson::ParseResult parsed = rapidjson::Reader().Parse < rapidjson::kParseIterativeFlag |
                                        rapidjson::kParseNumbersAsStringsFlag > (input, builder);
  if (parsed.IsError()) {
    reject({}, "the JSON is not valid at byte {}: {}", parsed.Offset() + 1,
           rapidjson::GetParseError_En(parsed.Code()));
  }
  return builder.stack.back();
}

value base64_of(std::string_view bytes) {
  return value(absl::Base64Escape({bytes.data(), bytes.size()}));
}

std::string bytes_of_base64(const value& given) {
  std::string bytes;
  if (!absl::Base64Unescape(given.to_text(), &bytes)) given.reject_as("Base64");
  return bytes;
}

value checked_text(std::string bytes) {
  if (spec::find_invalid_utf8(bytes) != std::string::npos)
    reject({}, "the result is not UTF-8 text");
  return value(std::move(bytes));
}

std::span<const function> encoding_functions() { return table; }

}  // namespace troupe::hcl
