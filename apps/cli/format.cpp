#include "apps/cli/format.hpp"

#include <absl/time/time.h>
#include <algorithm>
#include <array>
#include <sstream>

#include "apps/cli/terminal.hpp"

namespace troupe::cli {
namespace {

std::size_t characters(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

std::string align(const rows& lines, std::string_view between, std::string_view empty) {
  std::vector<std::vector<std::string>> shown;
  std::vector<std::size_t> widths;
  for (const row& line : lines) {
    widths.resize(std::max(widths.size(), line.size()));
    auto& cells = shown.emplace_back();
    for (std::size_t column = 0; column < line.size(); ++column) {
      cells.push_back(printable(line[column].text.empty() ? empty : line[column].text));
      widths[column] = std::max(widths[column], characters(cells.back()));
    }
  }
  std::string text;
  for (const auto& cells : shown) {
    for (std::size_t column = 0; column < cells.size(); ++column) {
      text += cells[column];
      if (column + 1 == cells.size()) break;
      text.append(widths[column] - characters(cells[column]), ' ').append(between);
    }
    text += '\n';
  }
  return text;
}

}  // namespace

std::string table(const rows& lines, std::string_view empty) { return align(lines, "  ", empty); }

void hide(rows& lines, std::initializer_list<std::string_view> headings) {
  for (const auto heading : headings) {
    const auto column = std::ranges::find(lines[0], heading, &cell::text) - lines[0].begin();
    for (row& line : lines) line.erase(line.begin() + column);
  }
}

std::string fields(const rows& lines) { return align(lines, " = ", "<none>"); }

std::string indent(std::string_view text, std::string_view margin) {
  std::string indented;
  std::istringstream stream{std::string(text)};
  for (std::string line; std::getline(stream, line);) {
    indented.append(line.empty() ? "" : margin).append(line).append("\n");
  }
  return indented;
}

std::string wrap(std::string_view text, std::size_t width) {
  std::string wrapped;
  std::size_t used = 0;
  std::istringstream stream{std::string(text)};
  for (std::string word; stream >> word;) {
    const bool fits = used + 1 + word.size() <= width;
    if (used > 0) wrapped += fits ? ' ' : '\n';
    used = (used > 0 && fits ? used + 1 : 0) + word.size();
    wrapped += word;
  }
  return wrapped + '\n';
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

instant now() { return std::chrono::system_clock::now(); }

std::string date(std::int64_t nanos, const std::string& zone) {
  if (nanos <= 0) return "";
  static const absl::TimeZone local = absl::LocalTimeZone();
  absl::TimeZone place = local;
  if (!zone.empty()) absl::LoadTimeZone(zone, &place);
  const auto time = absl::FromUnixNanos(nanos);
  return absl::FormatTime(place.At(time).offset == 0 ? "%Y-%m-%dT%H:%M:%SZ" : absl::RFC3339_sec,
                          time, place);
}

std::string age(instant then, instant present) {
  using std::chrono::seconds;
  static constexpr std::array<std::pair<std::int64_t, std::string_view>, 6> units{
      {{365 * 86400, "y"}, {30 * 86400, "mo"}, {86400, "d"}, {3600, "h"}, {60, "m"}, {1, "s"}}};
  const auto passed = std::chrono::round<seconds>(present - then).count();
  auto left = std::abs(passed);
  std::string text;
  int shown = 0;
  for (const auto& [length, name] : units) {
    if (left < length || shown++ >= 2) continue;
    text += fmt::format("{}{}", left / length, name);
    left %= length;
  }
  return fmt::format("{} {}", text.empty() ? "0s" : text, passed < 0 ? "from now" : "ago");
}

std::string size(std::uint64_t bytes) {
  static constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{:.{}f} {}", amount, unit > 0 && amount < 9.95 ? 1 : 0, units.at(unit));
}

}  // namespace troupe::cli
