#include "spec/hcl/tokens.hpp"

#include <algorithm>

#include "spec/hcl/scanner.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

using kind = token::kind;

class tokenizer {
 public:
  tokenizer(const source& file, diagnostics& problems) : input_(file, problems) {}

  std::vector<token> take_file() {
    take_code();
    return std::move(tokens_);
  }

 private:
  void add(kind type, std::size_t begin, bool in_template = false) {
    if (begin < input_.offset()) tokens_.push_back({type, in_template, input_.since(begin).text()});
  }

  // To the end of the file, or past the "}" that ends an interpolation.
  void take_code() {
    for (int braces = 0; true;) {
      input_.advance(input_.rest().find_first_not_of(" \t"));
      const std::size_t begin = input_.offset();
      if (input_.at_end()) return;
      if (braces == 0 && (input_.take_here("}") || input_.take_here("~}"))) {
        add(kind::closing, begin, true);
        return;
      }
      braces += static_cast<int>(input_.peek() == '{') - static_cast<int>(input_.peek() == '}');
      if (input_.peek() == '"') {
        take_string();
      } else if (input_.rest().starts_with("<<")) {
        take_heredoc();
      } else {
        add(take_plain(), begin);
      }
    }
  }

  kind take_plain() {
    if (input_.take_here("\n") || input_.take_here("\r\n")) return kind::line_end;
    if (input_.peek() == '#' || input_.rest().starts_with("//")) {
      input_.advance(input_.rest_of_line().size() + 1);
      return kind::line_comment;
    }
    if (input_.take_here("/*")) {
      input_.advance(input_.rest().find("*/") + 2);
      return kind::comment;
    }
    if (input_.peek() != '.' && !input_.take_digits().empty()) return kind::numeral;
    if (!input_.take_name().empty()) return kind::name;
    for (const std::string_view symbol : {"...", "==", "!=", "<=", ">=", "=>", "&&", "||"}) {
      if (input_.take_here(symbol)) return kind::symbol;
    }
    const std::string_view single = input_.advance(1);
    if (spec::is_one_of(single, "( [ {")) return kind::opening;
    return spec::is_one_of(single, ") ] }") ? kind::closing : kind::symbol;
  }

  // Text and interpolations, up to `last`.
  void take_template(char last) {
    const scanner::nested inside(input_, false);
    std::size_t begin = input_.offset();
    while (!input_.at_end() && input_.peek() != last) {
      const char next = input_.peek();
      const bool is_marker = next == '$' || next == '%';
      if (is_marker && input_.peek(1) == '{') {
        add(kind::text, begin);
        begin = input_.offset();
        input_.advance(input_.peek(2) == '~' ? 3 : 2);
        add(kind::opening, begin, true);
        take_code();
        begin = input_.offset();
      } else if (is_marker && input_.peek(1) == next && input_.peek(2) == '{') {
        input_.advance(3);
      } else {
        input_.advance(next == '\\' && last == '"' ? 2 : 1);
      }
    }
    add(kind::text, begin);
  }

  void take_one(kind type) {
    const std::size_t begin = input_.offset();
    input_.advance(1);
    add(type, begin);
  }

  void take_string() {
    take_one(kind::string_start);
    take_template('"');
    take_one(kind::string_end);
  }

  void take_heredoc() {
    std::size_t begin = input_.offset();
    const scanner::heredoc open = input_.take_heredoc_start();
    add(kind::heredoc_start, begin);
    for (begin = input_.offset(); !input_.take_heredoc_end(open); begin = input_.offset()) {
      take_template('\n');
      take_one(kind::text);
    }
    add(kind::string_end, begin);
  }

  scanner input_;
  std::vector<token> tokens_;
};

}  // namespace

std::vector<token> tokens_of(const source& file, diagnostics& problems) {
  return tokenizer(file, problems).take_file();
}

}  // namespace troupe::hcl
