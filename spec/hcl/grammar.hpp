// The parts of the parser, which call each other.
#pragma once

#include "spec/hcl/scanner.hpp"
#include "spec/hcl/syntax.hpp"

namespace troupe::hcl {

expression take_expression(scanner& input);

// A quoted string or a heredoc, from its first character.
expression take_template(scanner& input);

body take_hcl1_file(scanner& input);

// After "for": reads "key, element in collection" into a loop with that one operand.
expression take_loop_head(scanner& input, expression::kind type);

// A node that runs from `begin` to the scanner's position.
expression make_node(scanner& input, std::size_t begin, expression node);
expression make_literal(scanner& input, std::size_t begin, value literal);

template <class... Operands>
std::vector<expression> operands_of(Operands... operands) {
  std::vector<expression> all;
  all.reserve(sizeof...(operands));
  (all.push_back(std::move(operands)), ...);
  return all;
}

}  // namespace troupe::hcl
