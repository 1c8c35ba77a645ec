// A position in a file, and the pieces of text that both dialects share.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "spec/hcl/syntax.hpp"

namespace troupe::hcl {

class scanner {
 public:
  scanner(const source& file, diagnostics& problems)
      : file_(&file), text_(file.text), problems_(&problems) {}

  // Counts one level of nesting while it lives, and says whether line ends are mere space in it.
  class nested {
   public:
    nested(scanner& input, bool multiline);
    nested(const nested&) = delete;
    nested& operator=(const nested&) = delete;
    ~nested();

   private:
    scanner* input_;
    bool was_multiline_;
  };

  [[nodiscard]] diagnostics& problems() const { return *problems_; }
  [[nodiscard]] bool multiline() const { return multiline_; }
  [[nodiscard]] std::size_t offset() const { return offset_; }
  [[nodiscard]] bool at_end() const { return offset_ >= text_.size(); }
  [[nodiscard]] std::string_view rest() const { return text_.substr(offset_); }
  [[nodiscard]] std::string_view rest_of_line() const {
    return rest().substr(0, rest().find('\n'));
  }
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return offset_ + ahead < text_.size() ? text_[offset_ + ahead] : '\0';
  }
  [[nodiscard]] span since(std::size_t begin) const { return {file_, begin, offset_}; }
  [[nodiscard]] span here(std::size_t length = 1) const {
    return {file_, offset_, std::min(offset_ + length, text_.size())};
  }

  void seek(std::size_t offset) { offset_ = offset; }
  std::string_view advance(std::size_t length);
  bool take_here(std::string_view symbol);

  // Skips spaces and comments, and line ends too if they are mere space. Returns the new offset.
  std::size_t skip_space();
  std::size_t skip_lines();

  // These skip space first, and stay where they were if they find nothing.
  bool take(std::string_view symbol);
  bool take_keyword(std::string_view word);
  std::string_view take_name();

  void expect(std::string_view symbol, std::string_view purpose);
  std::string_view expect_name(std::string_view wanted);
  [[noreturn]] void reject_here(std::string_view wanted);

  // A number's text, with any fraction and exponent. Empty if none starts here.
  std::string_view take_digits();
  value take_number();
  // From its backslash. A bad one is reported, and reading goes on.
  void take_escape(std::string& into, dialect style);

  struct heredoc {
    std::string_view marker;
    bool indented = false;
    span where;
  };
  // From "<<" to the start of the next line.
  heredoc take_heredoc_start();
  // At the start of a line: takes the closing marker if it is there. Throws at the file's end.
  bool take_heredoc_end(const heredoc& open);

  // Every node of the tree is counted here.
  void count_node(std::size_t weight = 1);

 private:
  const source* file_;
  std::string_view text_;
  diagnostics* problems_;
  std::size_t offset_ = 0;
  // The last run of space, with and without line ends. Each level of nesting looks past it in turn.
  std::array<std::pair<std::size_t, std::size_t>, 2> skipped_{{{SIZE_MAX, 0}, {SIZE_MAX, 0}}};
  std::size_t nodes_ = 0;
  int depth_ = 0;
  bool multiline_ = false;
};

[[noreturn]] void reject_nesting(span where);

}  // namespace troupe::hcl
