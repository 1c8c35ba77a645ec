// Finds the place in a file that a fault in a checked record comes from.
//
// Checks run on records, often on a server, and name a fault by its path:
//   group "app": task "web": resources: memory is 5, but must be at least 10
// Following that path through what was written gives every check a file, line and column.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "spec/hcl/evaluator.hpp"

namespace troupe::hcl {

// A block or an attribute, with `dynamic` expanded.
struct outline {
  std::string name;
  std::string label;
  span where;
  bool is_block = false;
  std::vector<std::string> values;  // An attribute's, or those in its list.
  std::vector<outline> parts;
};

void add_parts(const body& content, evaluator& values, outline& into);

struct locating {
  std::string_view severity = "error";
  std::string_view inherited;  // The blocks that outer ones hand down, separated by spaces.
  bool merges_blocks = false;  // Blocks of one type are one block, in which the last value counts.
};

// `faults` has one to a line, and a line that starts with a space continues the one before.
// Shows each as a compiler does, or as it is if it has no place.
std::string locate(const outline& root, std::string_view faults, const locating& how);

}  // namespace troupe::hcl
