// All that the CLI reads from and writes to its user. Nothing written here can move the cursor or
// command the terminal, whoever wrote the text.
#pragma once

#include <fmt/format.h>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>

namespace troupe::cli {

enum class ink : std::uint8_t { bold = 1, red = 31, green = 32, yellow = 33 };

// Spells out control characters, direction overrides and bytes that are not UTF-8, such as \x1b,
// except for the characters in `keep`.
std::string printable(std::string_view text, std::string_view keep = "");

class terminal {
 public:
  // Which of the outputs are real terminals.
  struct screens {
    bool out = false;
    bool err = false;
  };

  terminal(std::istream& in, std::ostream& out, std::ostream& err, screens screen)
      : in_(in), out_(out), err_(err), screen_(screen), colour_(screen.out) {}

  bool is_screen() const { return screen_.out; }
  void use_colour(bool on) { colour_ = on; }

  void write(std::string_view text);
  void write(ink colour, std::string_view text);
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    write(fmt::format(format, std::forward<Args>(args)...) + '\n');
  }
  // A blank line, a heading, and its body.
  void section(std::string_view heading, std::string_view body);
  // A line on standard error.
  void complain(std::string_view text);

  // A screen shows only the latest text, and a pipe gets each one that differs from the last.
  void show_progress(std::string_view text);
  void end_progress(std::string_view text);

  // A piece of a log, a file or JSON. A pipe gets the very bytes; a screen gets text and colours.
  void data(std::string_view bytes);
  void error_data(std::string_view bytes);
  // Shows what is buffered, before a wait. Throws if it cannot be written.
  void flush();
  // The same, with any half of a character that data() held back.
  void finish();

  bool confirm(std::string_view question);
  // A file's content, or standard input's for "-".
  std::string read(const std::string& path);

 private:
  void erase_progress();

  std::istream& in_;
  std::ostream& out_;
  std::ostream& err_;
  screens screen_;
  bool colour_;
  std::string progress_;
  std::string held_out_;
  std::string held_err_;
};

}  // namespace troupe::cli
