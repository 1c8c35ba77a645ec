// A command line as far as it has been typed into a shell. Nothing in it is expanded.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace troupe::cli {

struct typed_line {
  explicit typed_line(std::string_view text);

  // `more` as it must be typed to go on with the current word and stay text.
  [[nodiscard]] std::string quoted(std::string_view more) const;

  std::vector<std::string> words;  // Those that are finished, without their quoting.
  std::string current;
  char open_quote = '\0';
  bool ends_in_escape = false;  // With a backslash that has yet to quote anything.
};

}  // namespace troupe::cli
