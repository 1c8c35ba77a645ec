// HCL2's attributes and blocks.
#include <algorithm>
#include <map>

#include "spec/hcl/grammar.hpp"

namespace troupe::hcl {
namespace {

body take_body(scanner& input, const span* opening);

std::string take_quoted_word(scanner& input, std::string_view what) {
  const std::size_t begin = input.offset();
  const expression quoted = take_template(input);
  if (quoted.type != expression::kind::literal || !quoted.literal.is_string()) {
    input.problems().report(input.since(begin), fmt::format("{} cannot interpolate", what));
    return {};
  }
  return quoted.literal.to_text();
}

void expect_line_end(scanner& input, std::string_view after) {
  input.skip_space();
  if (input.at_end() || input.peek() == '\n') return;
  input.reject_here(fmt::format("a new line after {}", after));
}

// After "{".
body take_block_content(scanner& input, const span& type) {
  const scanner::nested inside(input, false);
  input.count_node();
  if (input.take("\n")) return take_body(input, &type);
  body content;
  if (input.take("}")) return content;
  const std::size_t begin = input.skip_space();
  const std::string name(input.expect_name("a new line after \"{\""));
  const span where = input.since(begin);
  input.expect("=", "(a block within a block starts on a new line)");
  content.attributes.push_back({name, where, take_expression(input)});
  input.expect("}", "(a block on one line holds one attribute)");
  return content;
}

void take_item(scanner& input, body& into) {
  const std::size_t begin = input.offset();
  const bool quoted = input.peek() == '"';
  std::string name = quoted ? take_quoted_word(input, "a name")
                            : std::string(input.expect_name("an attribute or a block"));
  const span where = input.since(begin);
  if (quoted) {
    input.problems().report(
        where, "a name cannot be quoted; for such keys write a map: env = { \"a.b\" = 1 }");
  }
  if (input.take("=")) {
    into.attributes.push_back({std::move(name), where, take_expression(input)});
    expect_line_end(input, "the value");
    return;
  }
  block inner{.type = std::move(name), .where = where};
  while (!input.take("{")) {
    input.skip_space();
    input.count_node();
    inner.labels.push_back(input.peek() == '"' ? take_quoted_word(input, "a label")
                                               : std::string(input.expect_name(R"("=" or "{")")));
  }
  inner.content = take_block_content(input, where);
  into.blocks.push_back(std::move(inner));
  expect_line_end(input, "the block");
}

// Whether what follows this line can be read without knowing what the line meant.
bool stands_alone(std::string_view line) {
  const auto balanced = [&](char open, char close) {
    return std::ranges::count(line, open) == std::ranges::count(line, close);
  };
  return balanced('{', '}') && balanced('[', ']') && balanced('(', ')') &&
         line.find("<<") == std::string_view::npos && line.find('=') != std::string_view::npos;
}

void take_item_or_skip_line(scanner& input, body& into) {
  const std::size_t begin = input.offset();
  try {
    take_item(input, into);
  } catch (problem& found) {
    input.seek(begin);
    const std::string_view line = input.rest_of_line();
    found.fatal = found.fatal || found.where.begin > begin + line.size() || !stands_alone(line);
    if (found.fatal) throw;
    input.problems().report(found.where, found.what());
    input.advance(line.size());
  }
}

void report_repeats(const body& content, diagnostics& problems) {
  std::map<std::string_view, span> seen;
  for (const attribute& each : content.attributes) {
    if (const auto [first, added] = seen.emplace(each.name, each.where); !added) {
      problems.report(each.where, fmt::format("{:?} is already set on line {}", each.name,
                                              first->second.line()));
    }
  }
}

// `opening` is null for the whole file.
body take_body(scanner& input, const span* opening) {
  body content;
  for (input.skip_lines(); opening == nullptr || !input.take_here("}"); input.skip_lines()) {
    if (input.at_end() && opening == nullptr) break;
    if (input.at_end()) throw problem(*opening, "this block has no closing \"}\"", true);
    take_item_or_skip_line(input, content);
  }
  report_repeats(content, input.problems());
  return content;
}

}  // namespace

body parse_body(const source& file, dialect style, diagnostics& problems) {
  scanner input(file, problems);
  return style == dialect::hcl1 ? take_hcl1_file(input) : take_body(input, nullptr);
}

}  // namespace troupe::hcl
