// Lines of styled text, measured in a terminal's columns. Whatever goes in stays text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::console {

enum class tone : std::uint8_t { plain, faint, strong, accent, good, notice, bad };

class line {
 public:
  struct span {
    std::wstring text;
    tone look = tone::plain;
  };

  line() = default;
  explicit line(std::string_view text, tone look = tone::plain) { add(text, look); }

  // Spells out control characters, and replaces what the locale cannot show.
  line& add(std::string_view text, tone look = tone::plain);
  line& add(const line& more);
  // Pads it, or cuts it with an ellipsis, to exactly that many columns.
  line& fit(int columns);
  // Adds `end` so that it reaches the last column, cutting what was there if it must.
  line& end_with(const line& end, int columns);
  // Breaks at spaces where it can. The lines after the first begin at column `hanging`.
  std::vector<line> wrapped(int columns, int hanging) const;

  int width() const { return width_; }
  const std::vector<span>& spans() const { return spans_; }

  bool inverse = false;

 private:
  void put(wchar_t character, tone look);

  std::vector<span> spans_;
  int width_ = 0;
};

using lines = std::vector<line>;

}  // namespace troupe::console
