#include <absl/strings/escaping.h>
#include <rapidjson/document.h>
#include <rapidjson/error/en.h>
#include <array>

#include "spec/hcl/functions/function.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

// Byte for byte as Go writes it, since the text ends up in the job.
void append_json_string(std::string& out, std::string_view text) {
  constexpr std::u32string_view short_escapes = U"\"\\\n\r\t";
  constexpr std::u32string_view unsafe_in_html = U"<>&\u2028\u2029";
  std::u32string escaped = U"\"";
  for (const char32_t letter : spec::to_code_points(text)) {
    if (const std::size_t at = short_escapes.find(letter); at != std::u32string_view::npos) {
      escaped += {U'\\', std::u32string_view(U"\"\\nrt")[at]};
    } else if (letter < U' ' || unsafe_in_html.find(letter) != std::u32string_view::npos) {
      escaped += spec::to_code_points(fmt::format("\\u{:04x}", static_cast<std::uint32_t>(letter)));
    } else {
      escaped += letter;
    }
  }
  out += spec::to_utf8(escaped + U'"');
}

void append_json(std::string& out, const value& given) {
  if (given.is_string()) {
    append_json_string(out, given.to_text());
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

// Builds a value from RapidJSON's tree.
value value_of(const rapidjson::Value& node, int depth) {
  if (depth > max_nesting) reject({}, "the JSON is nested more than {} deep", max_nesting);
  if (node.IsString()) return checked_text({node.GetString(), node.GetStringLength()});
  if (node.IsBool()) return value(node.GetBool());
  if (node.IsInt64()) return value(static_cast<number>(node.GetInt64()));
  // By way of its shortest text, so that 0.1 is not the double nearest to it.
  if (node.IsNumber()) return value(value(fmt::to_string(node.GetDouble())).to_number());
  if (node.IsArray()) {
    check_size(static_cast<number>(node.Size()) * step_cost);
    value::list items;
    for (const auto& item : node.GetArray()) items.push_back(value_of(item, depth + 1));
    return value(std::move(items));
  }
  if (!node.IsObject()) return {};
  value::object entries;
  for (const auto& member : node.GetObject()) {
    entries[value_of(member.name, depth).to_text()] = value_of(member.value, depth + 1);
  }
  return value(std::move(entries));
}

value url_encode(arguments given) {
  std::string out;
  for (const char letter : given[0].to_text()) {
    if (spec::is_letter(letter) || spec::is_digit(letter) ||
        std::string_view("-_.~").find(letter) != std::string_view::npos) {
      out += letter;
    } else {
      out += letter == ' ' ? "+" : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
    }
  }
  return value(std::move(out));
}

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
    {"urlencode", 1, 1, url_encode},
});

}  // namespace

std::string to_json(const value& given) {
  std::string out;
  append_json(out, given);
  return out;
}

value from_json(std::string_view text) {
  rapidjson::Document document;
  document.Parse<rapidjson::kParseIterativeFlag | rapidjson::kParseFullPrecisionFlag>(text.data(),
                                                                                      text.size());
  if (document.HasParseError()) {
    reject({}, "the JSON is not valid at byte {}: {}", document.GetErrorOffset() + 1,
           rapidjson::GetParseError_En(document.GetParseError()));
  }
  return value_of(document, 0);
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
