#include "apps/console/text.hpp"

#include <boost/locale/encoding_utf.hpp>
#include <cwchar>

#include "apps/cli/terminal.hpp"

namespace troupe::console {
namespace {

// The console's own marks, and what stands for each where the locale is not UTF-8.
constexpr std::wstring_view marks = L"│├└─▸▾→↳…·×▼▲▁▂▃▄▅▆▇█";
constexpr std::wstring_view plain_marks = L"||`-+->>~-xv^_..--==#";

wchar_t showable(wchar_t character) {
  if (wcwidth(character) >= 0) return character;
  const auto mark = marks.find(character);
  return mark == std::wstring_view::npos ? L'?' : plain_marks[mark];
}

}  // namespace

void line::put(wchar_t character, tone look) {
  if (spans_.empty() || spans_.back().look != look) spans_.push_back({.look = look});
  spans_.back().text += character;
  width_ += wcwidth(character);
}

line& line::add(std::string_view text, tone look) {
  for (const auto character : boost::locale::conv::utf_to_utf<wchar_t>(cli::printable(text))) {
    put(showable(character), look);
  }
  return *this;
}

line& line::add(const line& more) {
  spans_.insert(spans_.end(), more.spans_.begin(), more.spans_.end());
  width_ += more.width_;
  return *this;
}

line& line::fit(int columns) {
  if (width_ > columns) {
    while (!spans_.empty() && width_ >= columns) {
      auto& last = spans_.back().text;
      width_ -= wcwidth(last.back());
      last.pop_back();
      if (last.empty()) spans_.pop_back();
    }
    if (columns > 0) add("…", tone::faint);
  }
  while (width_ < columns) put(L' ', tone::plain);
  return *this;
}

line& line::end_with(const line& end, int columns) {
  return fit(columns - end.width()).add(end).fit(columns);
}

lines line::wrapped(int columns, int hanging) const {
  hanging = std::min(hanging, columns / 2);
  lines all(1);
  line word;
  const auto begin_line = [&] { all.emplace_back().fit(hanging); };
  const auto end_word = [&] {
    const bool fits_on_next = hanging + word.width_ <= columns;
    if (all.back().width_ + word.width_ > columns && fits_on_next) begin_line();
    for (const auto& [text, look] : std::exchange(word, {}).spans_) {
      for (const auto character : text) {
        if (all.back().width_ + wcwidth(character) > columns) begin_line();
        all.back().put(character, look);
      }
    }
  };
  for (const auto& [text, look] : spans_) {
    for (const auto character : text) {
      if (character != L' ') {
        word.put(character, look);
        continue;
      }
      end_word();
      if (all.back().width_ < columns) all.back().put(character, look);
    }
  }
  end_word();
  return all;
}

}  // namespace troupe::console
