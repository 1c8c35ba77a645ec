#include "apps/cli/terminal.hpp"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cerrno>
#include <cstring>
#include <iostream>
#include <iterator>

#include "apps/cli/failure.hpp"
#include "spec/text/file.hpp"

namespace troupe::cli {
namespace {

namespace utf = boost::locale::utf;

constexpr std::string_view layout = "\n\t";
constexpr std::size_t longest_colour_code = 48;

bool commands_terminal(utf::code_point point) {
  return point < 0x20 || (point >= 0x7f && point < 0xa0) || (point >= 0x202a && point <= 0x202e) ||
         (point >= 0x2066 && point <= 0x2069);
}

// The length of the colour code that `text` starts with: 0 if there is none, npos if it is cut off.
std::size_t colour_code(std::string_view text) {
  if (text == "\x1b") return std::string_view::npos;
  if (!text.starts_with("\x1b[")) return 0;
  const auto end = text.substr(0, longest_colour_code).find_first_not_of("0123456789;", 2);
  if (end == std::string_view::npos) return text.size() < longest_colour_code ? end : 0;
  return text[end] == 'm' ? end + 1 : 0;
}

// Takes off `held` what can be shown. A code or character that is cut off waits for its rest.
std::string take_showable(std::string& held) {
  std::string shown;
  std::string_view rest = held;
  while (!rest.empty()) {
    const auto code = colour_code(rest);
    const auto* next = rest.begin();
    const auto point = utf::utf_traits<char>::decode(next, rest.end());
    if (code == std::string_view::npos || point == utf::incomplete) break;
    const std::size_t length = point == utf::illegal ? 1 : next - rest.begin();
    shown += code > 0 ? rest.substr(0, code) : printable(rest.substr(0, length), "\n\t\r");
    rest.remove_prefix(code > 0 ? code : length);
  }
  held = std::string(rest);
  return shown;
}

}  // namespace

std::string printable(std::string_view text, std::string_view keep) {
  std::string shown;
  shown.reserve(text.size());
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* next = at;
    const auto point = utf::utf_traits<char>::decode(next, text.end());
    if (point == utf::illegal || point == utf::incomplete) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(*at));
      next = at + 1;
    } else if (!commands_terminal(point) || keep.find(*at) != std::string_view::npos) {
      shown.append(at, next);
    } else {
      shown += point < 0x80 ? fmt::format("\\x{:02x}", point) : fmt::format("\\u{:04x}", point);
    }
    at = next;
  }
  return shown;
}

void terminal::write(std::string_view text) { out_ << printable(text, layout); }

void terminal::write(ink colour, std::string_view text) {
  if (colour_) out_ << "\x1b[" << static_cast<int>(colour) << 'm';
  write(text);
  if (colour_) out_ << "\x1b[0m";
}

void terminal::section(std::string_view heading, std::string_view body) {
  write("\n");
  write(ink::bold, printable(heading));
  write("\n");
  write(body);
}

void terminal::complain(std::string_view text) {
  out_.flush();
  err_ << printable(text, layout) << (text.ends_with('\n') ? "" : "\n") << std::flush;
}

void terminal::data(std::string_view bytes) {
  out_ << (screen_.out ? take_showable(held_out_.append(bytes)) : bytes);
}

void terminal::error_data(std::string_view bytes) {
  err_ << (screen_.err ? take_showable(held_err_.append(bytes)) : bytes);
}

void terminal::flush() {
  if (!out_.flush()) throw failure("Cannot write the output: {}", std::strerror(errno));
}

void terminal::finish() {
  write(std::exchange(held_out_, {}));
  flush();
}

void terminal::show_progress(std::string_view text) {
  if (text == progress_) return;
  erase_progress();
  progress_ = text;
  // Lines that wrapped could not be counted, so wrapping is off meanwhile.
  out_ << (screen_.out ? "\x1b[?7l" : "") << printable(text, layout)
       << (screen_.out ? "\x1b[?7h" : "");
}

void terminal::end_progress(std::string_view text) {
  erase_progress();
  write(text);
}

void terminal::erase_progress() {
  const auto lines = std::ranges::count(std::exchange(progress_, {}), '\n');
  if (screen_.out && lines > 0) out_ << "\x1b[" << lines << "F\x1b[J";
}

bool terminal::confirm(std::string_view question) {
  write(fmt::format("{} [y/N] ", question));
  flush();
  std::string answer;
  if (!std::getline(in_, answer)) throw failure("\nNo answer. Add -yes to go on without asking.");
  return answer == "y" || answer == "Y" || answer == "yes";
}

std::string terminal::read(const std::string& path) {
  if (path != "-") return must(spec::read_file(path));
  std::string content;
  for (std::istreambuf_iterator<char> next(in_), end; next != end; ++next) {
    if (content.size() == spec::max_file_bytes) {
      throw failure("Standard input is longer than {} bytes", spec::max_file_bytes);
    }
    content += *next;
  }
  return content;
}

}  // namespace troupe::cli
