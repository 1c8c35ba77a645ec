// A parsed file. Reading has three stages: parse (here), evaluate, and decode by schema.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "spec/hcl/diagnostics.hpp"
#include "spec/hcl/value.hpp"

namespace troupe::hcl {

// The name that a splat gives to each element in turn.
inline constexpr std::string_view splat_element = "*";

struct expression {
  // Each comment lists the operands.
  enum class kind : std::uint8_t {
    literal,
    reference,    // The literal keys that follow `name`.
    index,        // Collection, key.
    splat,        // Collection, what to take from splat_element.
    call,         // The arguments of `name`.
    unary,        // The operand of `name`.
    binary,       // The operands of `name`.
    conditional,  // Condition, if true, if false.
    tuple,        // Elements.
    object,       // Keys and values in turn.
    text,         // The parts of a template.
    for_tuple,    // Collection, condition, element.
    for_object,   // Collection, condition, element, key.
    for_text,     // Collection, condition, element.
  };

  kind type = kind::literal;
  bool ellipsis = false;  // A call expands its last argument; a for_object groups by key.
  int height = 1;
  span where;
  // For a reference, the text that stands for it if `name` means nothing until the task runs.
  value literal;
  std::string_view name;      // In a loop, of each element.
  std::string_view key_name;  // In a loop, of each key.
  std::vector<expression> operands;
};

struct attribute {
  std::string name;
  span where;  // Of the name.
  expression content;
};

struct block;

struct body {
  std::vector<attribute> attributes;
  std::vector<block> blocks;
};

struct block {
  std::string type;
  span where;  // Of the type.
  std::vector<std::string> labels;
  body content;
};

enum class dialect : std::uint8_t {
  hcl2,
  hcl1,  // Only literals. `name = {}` is a block, and JSON is read as the blocks that it spells.
};

// Reports or throws what is wrong. The result refers to `file`.
body parse_body(const source& file, dialect style, diagnostics& problems);
expression parse_expression(const source& file, diagnostics& problems);

}  // namespace troupe::hcl
