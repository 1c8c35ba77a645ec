// The older dialect, and JSON, into the same tree as HCL2.
#include <algorithm>

#include "spec/hcl/grammar.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

class hcl1_parser {
 public:
  explicit hcl1_parser(scanner& input) : input_(&input) {}

  body take_file() {
    const scanner::nested whole(*input_, true);
    input_->skip_space();
    const span start = input_->here();
    is_json_ = input_->take("{");
    body content = take_body(is_json_ ? &start : nullptr);
    input_->skip_space();
    if (!input_->at_end()) input_->reject_here("the end of the file");
    return content;
  }

 private:
  // `opening` is null for the whole file.
  body take_body(const span* opening) {
    const scanner::nested inside(*input_, true);
    body content;
    while (opening == nullptr || !input_->take("}")) {
      input_->skip_space();
      if (input_->at_end() && opening == nullptr) break;
      if (input_->at_end()) reject(*opening, "this block has no closing \"}}\"");
      take_item(content);
      input_->take(",");
    }
    return content;
  }

  std::string take_word(std::string_view wanted) {
    const std::size_t begin = input_->skip_space();
    input_->count_node();
    if (input_->peek() == '"') return take_string();
    input_->expect_name(wanted);
    while (input_->peek() == '.' || input_->peek() == '-' || input_->peek() == '_' ||
           spec::is_letter(input_->peek()) || spec::is_digit(input_->peek())) {
      input_->advance(1);
    }
    return std::string(input_->since(begin).text());
  }

  void take_item(body& into) {
    const std::size_t begin = input_->offset();
    block head{.type = take_word("an attribute or a block")};
    head.where = input_->since(begin);
    if (!input_->take(is_json_ ? ":" : "=")) {
      if (is_json_) input_->reject_here("\":\"");
      while (!input_->take("{")) head.labels.push_back(take_word(R"("=" or "{")"));
      add_block(head, into);
      return;
    }

    const std::size_t start = input_->skip_space();
    if (input_->take("{")) {
      add_block(head, into);
    } else if (input_->take("[") && input_->take("{")) {
      add_block(head, into);
      while (input_->take(",") && input_->take("{")) add_block(head, into);
      input_->expect("]", "to end the list of objects");
    } else {
      input_->seek(start);
      into.attributes.push_back(
          {head.type, head.where, make_literal(*input_, start, take_value())});
    }
  }

  // After "{".
  void add_block(const block& head, body& into) {
    // Each object of a list gets a copy of the name.
    input_->count_node(1 + head.type.size() / step_cost);
    into.blocks.push_back({head.type, head.where, head.labels, take_body(&head.where)});
  }

  value take_value() {
    input_->skip_space();
    input_->count_node();
    if (input_->peek() == '"') return value(take_string());
    if (input_->rest().starts_with("<<")) return value(take_heredoc());
    if (input_->take("[")) return take_list();
    if (input_->take_keyword("true")) return value(true);
    if (input_->take_keyword("false")) return value(false);
    if (is_json_ && input_->take_keyword("null")) return {};
    const bool negative = input_->take_here("-");
    if (!spec::is_digit(input_->peek(input_->peek() == '.' ? 1 : 0))) {
      input_->reject_here("a string, number, boolean or list");
    }
    const value amount = take_magnitude();
    return negative ? value(-amount.to_number()) : amount;
  }

  // 0x10 is 16, and 010 is 8.
  value take_magnitude() {
    const std::size_t begin = input_->offset();
    if (input_->take_here("0x")) {
      const auto digits =
          input_->advance(input_->rest().find_first_not_of("0123456789abcdefABCDEF"));
      if (const auto amount = spec::parse_integer<std::uint64_t>(digits, 16))
        return value::count(*amount);
      reject(input_->since(begin), "this is not a hexadecimal number");
    }
    const value decimal = input_->take_number();
    const std::string_view digits = input_->since(begin).text();
    if (spec::is_letter(input_->peek()) || input_->peek() == '.') {
      reject(input_->since(begin), "this is not a number; a duration or other text takes quotes");
    }
    const auto octal = spec::parse_integer<std::uint64_t>(digits, 8);
    return digits.starts_with('0') && octal ? value::count(*octal) : decimal;
  }

  value take_list() {
    const scanner::nested inside(*input_, true);
    value::list items;
    while (!input_->take("]")) {
      items.push_back(take_value());
      if (input_->take("]")) break;
      input_->expect(",", "or \"]\" after an element");
    }
    return value(std::move(items));
  }

  // Within "${" and its "}", all stands as written, quotes included.
  std::string take_string() {
    const std::size_t begin = input_->offset();
    input_->advance(1);
    std::string text;
    int braces = 0;
    while (braces > 0 || !input_->take_here("\"")) {
      const char next = input_->peek();
      if (input_->at_end() || (next == '\n' && braces == 0)) {
        reject(input_->since(begin), "this string has no closing quote");
      }
      if (next == '\\' && braces == 0) {
        input_->take_escape(text, dialect::hcl1);
        continue;
      }
      if (next == '{' && !is_json_ && (braces > 0 || text.ends_with('$'))) ++braces;
      if (next == '}' && braces > 0) --braces;
      text += input_->advance(1);
    }
    return text;
  }

  // "<<-" removes the closing marker's indent, if every line has it. "<<" keeps even the marker's.
  std::string take_heredoc() {
    const scanner::heredoc open = input_->take_heredoc_start();
    std::vector<std::string_view> lines;
    std::string_view line = input_->rest_of_line();
    for (; !input_->take_heredoc_end(open); line = input_->rest_of_line()) {
      input_->count_node();
      lines.push_back(input_->advance(line.size() + 1));
    }
    const std::string_view indent = line.substr(0, line.size() - spec::trim_left(line).size());
    const bool strips = open.indented && std::ranges::all_of(lines, [&](std::string_view each) {
                          return each.starts_with(indent);
                        });
    std::string text;
    for (const std::string_view each : lines) text += each.substr(strips ? indent.size() : 0);
    if (!open.indented) text += indent;
    return text;
  }

  scanner* input_;
  bool is_json_ = false;
};

}  // namespace

body take_hcl1_file(scanner& input) { return hcl1_parser(input).take_file(); }

}  // namespace troupe::hcl
