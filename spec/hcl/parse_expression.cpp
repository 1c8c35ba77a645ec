// HCL2's expressions, by recursive descent.
#include <algorithm>
#include <array>

#include "spec/hcl/grammar.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

using kind = expression::kind;

struct binary_operator {
  std::string_view symbol;
  int precedence;
};

// A symbol comes before any that is its prefix.
constexpr std::array<binary_operator, 13> binary_operators{{{"||", 1},
                                                            {"&&", 2},
                                                            {"==", 3},
                                                            {"!=", 3},
                                                            {"<=", 4},
                                                            {">=", 4},
                                                            {"<", 4},
                                                            {">", 4},
                                                            {"+", 5},
                                                            {"-", 5},
                                                            {"*", 6},
                                                            {"/", 6},
                                                            {"%", 6}}};

expression take_loop(scanner& input, std::size_t begin, kind type) {
  const scanner::nested inside(input, true);
  expression loop = take_loop_head(input, type);
  input.expect(":", "after the collection");
  expression key;
  if (type == kind::for_object) {
    key = take_expression(input);
    input.expect("=>", "between the key and the value");
  }
  expression element = take_expression(input);
  loop.ellipsis = type == kind::for_object && input.take("...");
  loop.operands.push_back(input.take_keyword("if") ? take_expression(input)
                                                   : make_literal(input, begin, value(true)));
  loop.operands.push_back(std::move(element));
  if (type == kind::for_object) loop.operands.push_back(std::move(key));
  input.expect(type == kind::for_object ? "}" : "]", "to end the for expression");
  return make_node(input, begin, std::move(loop));
}

// "for" starts a loop unless it is an object's key.
bool take_for(scanner& input) {
  const std::size_t start = input.skip_lines();
  if (input.take_keyword("for") && !input.take("=") && !input.take(":")) return true;
  input.seek(start);
  return false;
}

expression take_tuple(scanner& input, std::size_t begin) {
  if (take_for(input)) return take_loop(input, begin, kind::for_tuple);
  const scanner::nested inside(input, true);
  expression tuple{.type = kind::tuple};
  while (!input.take("]")) {
    tuple.operands.push_back(take_expression(input));
    if (input.take("]")) break;
    input.expect(",", "or \"]\" after an element");
  }
  return make_node(input, begin, std::move(tuple));
}

expression take_key(scanner& input) {
  const std::size_t begin = input.skip_space();
  const bool in_parentheses = input.peek() == '(';
  expression key = take_expression(input);
  if (in_parentheses) return key;
  const bool is_keyword = key.type == kind::literal && key.literal.is_null();
  if (key.type != kind::reference && !is_keyword) return key;
  if (input.since(begin).text().starts_with('"')) return key;
  if (!key.operands.empty()) {
    reject(key.where, "this key is ambiguous: put it in quotes, or in parentheses to evaluate it");
  }
  return make_literal(input, begin, value(key.where.text()));
}

expression take_object(scanner& input, std::size_t begin) {
  if (take_for(input)) return take_loop(input, begin, kind::for_object);
  const scanner::nested inside(input, false);
  expression object{.type = kind::object};
  for (input.skip_lines(); !input.take("}"); input.skip_lines()) {
    object.operands.push_back(take_key(input));
    if (!input.take(":")) input.expect("=", "after the key");
    object.operands.push_back(take_expression(input));
    if (input.take("}")) break;
    if (!input.take("\n")) input.expect(",", "or a new line after the value");
  }
  return make_node(input, begin, std::move(object));
}

expression take_call(scanner& input, std::size_t begin, std::string_view name) {
  const scanner::nested inside(input, true);
  expression call{.type = kind::call, .name = name};
  while (!input.take(")")) {
    call.operands.push_back(take_expression(input));
    call.ellipsis = input.take("...");
    if (input.take(")")) break;
    if (call.ellipsis) input.reject_here("\")\" after \"...\"");
    input.expect(",", "or \")\" after an argument");
  }
  return make_node(input, begin, std::move(call));
}

expression take_primary(scanner& input) {
  const std::size_t begin = input.skip_space();
  if (spec::is_digit(input.peek())) {
    const value amount = input.take_number();
    if (spec::is_letter(input.peek())) {
      input.take_name();
      reject(input.since(begin), "this is not a number; a duration or other text takes quotes");
    }
    return make_literal(input, begin, amount);
  }
  if (input.peek() == '"' || input.rest().starts_with("<<")) return take_template(input);
  if (input.take_here("[")) return take_tuple(input, begin);
  if (input.take_here("{")) return take_object(input, begin);
  if (input.take_here("(")) {
    const scanner::nested inside(input, true);
    expression inner = take_expression(input);
    input.expect(")", "to match the \"(\"");
    return inner;
  }
  const std::string_view name = input.expect_name("a value");
  if (input.take("(")) return take_call(input, begin, name);
  if (name == "null") return make_literal(input, begin, value());
  if (name == "true" || name == "false") return make_literal(input, begin, value(name == "true"));
  return make_node(input, begin, {.type = kind::reference, .name = name});
}

// Literal keys join a reference, so that all of `attr.kernel.name` can be left for later.
expression with_key(scanner& input, std::size_t begin, expression subject, expression key) {
  if (subject.type == kind::reference && key.type == kind::literal && subject.literal.is_null()) {
    if (std::ssize(subject.operands) >= max_nesting) reject_nesting(key.where);
    subject.operands.push_back(std::move(key));
    return make_node(input, begin, std::move(subject));
  }
  return make_node(
      input, begin,
      {.type = kind::index, .operands = operands_of(std::move(subject), std::move(key))});
}

expression take_attribute_key(scanner& input) {
  const std::size_t begin = input.skip_space();
  if (!spec::is_digit(input.peek())) {
    return make_literal(input, begin, value(input.expect_name("an attribute name")));
  }
  while (spec::is_digit(input.peek())) input.advance(1);
  return make_literal(input, begin, value(input.since(begin).text()));
}

bool take_dot(scanner& input) {
  const std::size_t start = input.offset();
  if (!input.take("...") && input.take(".")) return true;
  input.seek(start);
  return false;
}

expression take_steps(scanner& input, std::size_t begin, expression subject, bool only_attributes);

// ".*" takes the attributes that follow it from each element, and "[*]" takes every step.
expression take_splat(scanner& input, std::size_t begin, expression subject, bool only_attributes) {
  const scanner::nested inside(input, input.multiline());
  expression each = take_steps(
      input, begin, make_node(input, begin, {.type = kind::reference, .name = splat_element}),
      only_attributes);
  return make_node(
      input, begin,
      {.type = kind::splat, .operands = operands_of(std::move(subject), std::move(each))});
}

// After "[". Unset for "[*]".
std::optional<expression> take_index(scanner& input) {
  const scanner::nested inside(input, true);
  std::optional<expression> key;
  if (!input.take("*")) key = take_expression(input);
  input.expect("]", "to end the index");
  return key;
}

expression take_steps(scanner& input, std::size_t begin, expression subject, bool only_attributes) {
  while (true) {
    if (take_dot(input)) {
      subject = input.take("*")
                    ? take_splat(input, begin, std::move(subject), true)
                    : with_key(input, begin, std::move(subject), take_attribute_key(input));
    } else if (!only_attributes && input.take("[")) {
      std::optional<expression> key = take_index(input);
      subject = key ? with_key(input, begin, std::move(subject), std::move(*key))
                    : take_splat(input, begin, std::move(subject), false);
    } else {
      return subject;
    }
  }
}

expression take_unary(scanner& input) {
  const std::size_t begin = input.skip_space();
  if (input.peek() != '-' && input.peek() != '!') {
    return take_steps(input, begin, take_primary(input), false);
  }
  const scanner::nested inside(input, input.multiline());
  const std::string_view symbol = input.advance(1);
  return make_node(
      input, begin,
      {.type = kind::unary, .name = symbol, .operands = operands_of(take_unary(input))});
}

const binary_operator* take_operator(scanner& input, int least_precedence) {
  const std::size_t start = input.offset();
  input.skip_space();
  for (const binary_operator& candidate : binary_operators) {
    if (!input.take_here(candidate.symbol)) continue;
    if (candidate.precedence >= least_precedence) return &candidate;
    break;
  }
  input.seek(start);
  return nullptr;
}

expression take_binary(scanner& input, int least_precedence) {
  const std::size_t begin = input.skip_space();
  expression left = take_unary(input);
  while (const binary_operator* found = take_operator(input, least_precedence)) {
    expression right = take_binary(input, found->precedence + 1);
    left = make_node(input, begin,
                     {.type = kind::binary,
                      .name = found->symbol,
                      .operands = operands_of(std::move(left), std::move(right))});
  }
  return left;
}

}  // namespace

expression make_node(scanner& input, std::size_t begin, expression node) {
  input.count_node();
  node.where = input.since(begin);
  for (const expression& operand : node.operands) {
    node.height = std::max(node.height, operand.height + 1);
  }
  if (node.height > max_nesting) reject_nesting(node.where);
  return node;
}

expression make_literal(scanner& input, std::size_t begin, value literal) {
  return make_node(input, begin, {.literal = std::move(literal)});
}

expression take_loop_head(scanner& input, kind type) {
  expression loop{.type = type, .name = input.expect_name("a name for each element")};
  if (input.take(",")) {
    loop.key_name = loop.name;
    loop.name = input.expect_name("a name for each element");
  }
  if (!input.take_keyword("in")) input.reject_here("\"in\"");
  loop.operands.push_back(take_expression(input));
  return loop;
}

expression take_expression(scanner& input) {
  const std::size_t begin = input.skip_space();
  expression condition = take_binary(input, 1);
  if (!input.take("?")) return condition;
  const scanner::nested inside(input, input.multiline());
  expression if_true = take_expression(input);
  input.expect(":", "and the result for a false condition");
  expression if_false = take_expression(input);
  return make_node(
      input, begin,
      {.type = kind::conditional,
       .operands = operands_of(std::move(condition), std::move(if_true), std::move(if_false))});
}

expression parse_expression(const source& file, diagnostics& problems) {
  scanner input(file, problems);
  const scanner::nested whole(input, true);
  expression parsed = take_expression(input);
  input.skip_space();
  if (!input.at_end()) input.reject_here("the end of the value");
  return parsed;
}

}  // namespace troupe::hcl
