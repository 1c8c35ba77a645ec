#include "net/gateway/row_changes.hpp"

#include <fmt/format.h>
#include <unordered_map>
#include <vector>

namespace troupe::gateway {
namespace {

// Where the string that opens at `quote` closes.
std::size_t closing_quote(std::string_view json, std::size_t quote) {
  auto at = quote + 1;
  while (at < json.size() && json[at] != '"') at += json[at] == '\\' ? 2 : 1;
  return at;
}

std::vector<std::string_view> rows_in(std::string_view json) {
  std::vector<std::string_view> rows;
  int depth = 0;
  int list_depth = -1;
  std::size_t start = 0;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char mark = json[at];
    if (mark == '"') {
      at = closing_quote(json, at);
    } else if (mark == '[' || mark == '{') {
      if (depth == list_depth) start = at;
      const bool opens_rows = at == 0 || (depth == 1 && json.substr(0, at).ends_with(R"("Rows":)"));
      if (++depth; mark == '[' && opens_rows) list_depth = depth;
    } else if (mark == ']' || mark == '}') {
      if (--depth < list_depth) break;
      if (depth == list_depth) rows.push_back(json.substr(start, at + 1 - start));
    }
  }
  return rows;
}

}  // namespace

std::string abridge_rows(std::string_view before, std::string_view after) {
  const auto old_rows = rows_in(before);
  const auto rows = rows_in(after);
  if (rows.empty()) return std::string(after);
  std::unordered_map<std::string_view, std::size_t> places;
  for (std::size_t i = 0; i < old_rows.size(); ++i) places.emplace(old_rows[i], i);
  std::string out(after.begin(), rows.front().begin());
  for (auto row = rows.begin(); row != rows.end();) {
    if (row != rows.begin()) out += ',';
    const auto place = places.find(*row);
    if (place == places.end()) {
      out += *row++;
      continue;
    }
    auto end = place->second;
    for (; row != rows.end() && end < old_rows.size() && *row == old_rows[end]; ++row) ++end;
    out += fmt::format("[{},{}]", place->second, end);
  }
  return out.append(rows.back().end(), after.end());
}

}  // namespace troupe::gateway
