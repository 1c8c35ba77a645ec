#include "net/gateway/row_changes.hpp"

#include <absl/hash/hash.h>
#include <absl/strings/string_view.h>
#include <fmt/format.h>
#include <unordered_map>
#include <utility>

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

// Seeded anew by each process, so that nobody can write two rows that pass for one.
std::size_t hash_of(std::string_view text) {
  return absl::Hash<absl::string_view>()({text.data(), text.size()});
}

}  // namespace

std::optional<std::string> row_changes::abridge(std::string_view reply) {
  const auto whole = hash_of(reply);
  if (std::exchange(whole_, whole) == whole) return std::nullopt;
  const auto rows = rows_in(reply);
  const auto old_rows = std::exchange(rows_, {});
  if (rows.empty()) return std::string(reply);
  for (const auto row : rows) rows_.push_back(hash_of(row));
  std::unordered_map<std::size_t, std::size_t> places;
  for (std::size_t i = 0; i < old_rows.size(); ++i) places.emplace(old_rows[i], i);
  std::string out(reply.begin(), rows.front().begin());
  for (std::size_t at = 0; at < rows.size();) {
    if (at > 0) out += ',';
    const auto place = places.find(rows_[at]);
    if (place == places.end()) {
      out += rows[at++];
      continue;
    }
    auto end = place->second;
    for (; at < rows.size() && end < old_rows.size() && rows_[at] == old_rows[end]; ++at) ++end;
    out += fmt::format("[{},{}]", place->second, end);
  }
  out.append(rows.back().end(), reply.end());
  return out;
}

}  // namespace troupe::gateway
