// Tables, times and sizes, laid out as Nomad's CLI has them, because people's scripts read them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <fmt/format.h>

#include "state/base/time.hpp"

namespace troupe::cli {

// Anything that fmt can print.
struct cell {
  template <class T>
    requires(!std::is_same_v<T, cell>)
  cell(const T& value) : text(fmt::to_string(value)) {}  // NOLINT(*-explicit-*): rows are lists.
  cell(const char* value) : text(value) {}               // NOLINT(*-explicit-*)
  std::string text;
};

using row = std::vector<cell>;
using rows = std::vector<row>;

// Aligned columns, two spaces apart. An empty cell shows as `empty`.
std::string table(const rows& lines, std::string_view empty = "<none>");
// Drops the columns with these headings.
void hide(rows& lines, std::initializer_list<std::string_view> headings);
// Aligned `key = value` lines.
std::string fields(const rows& lines);
// Each line of `text` behind `margin`.
std::string indent(std::string_view text, std::string_view margin);
// Lines of at most `width` characters.
std::string wrap(std::string_view text, std::size_t width);

// A protobuf map in the order of its keys.
template <class Map>
auto sorted(const Map& map) {
  return std::map<typename Map::key_type, typename Map::mapped_type>(map.begin(), map.end());
}

template <class Map>
std::string fields_of(const Map& map) {
  rows lines;
  for (const auto& [key, value] : sorted(map)) lines.push_back({key, value});
  return fields(lines);
}

template <class Range>
std::string joined(const Range& words, std::string_view between = ",") {
  return fmt::to_string(fmt::join(words.begin(), words.end(), between));
}

// Such as "1 node" and "2 nodes".
std::string counted(std::int64_t count, std::string_view noun);

instant now();
// RFC 3339 in the local time zone, or in `zone`. Empty for 0.
std::string date(std::int64_t nanos, const std::string& zone = "");
// The two largest units of the time between them, such as "3h5m ago".
std::string age(instant then, instant present);
// Such as "512 B", "4.0 KiB" and "98 GiB".
std::string size(std::uint64_t bytes);
inline std::string percent(double share) { return fmt::format("{:.2f}%", share); }
inline std::string megabytes(std::int64_t count) { return size(count * 1024 * 1024); }

}  // namespace troupe::cli
