// A file as the flat list that laying it out needs. Unlike the syntax tree, it keeps comments.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "spec/hcl/diagnostics.hpp"

namespace troupe::hcl {

struct token {
  enum class kind : std::uint8_t {
    name,
    numeral,
    symbol,
    opening,  // A bracket, or the "${" or "%{" in a string.
    closing,
    string_start,
    heredoc_start,
    text,  // Within a string or heredoc.
    string_end,
    comment,       // Between "/*" and "*/".
    line_comment,  // With its line's end.
    line_end,
  };

  kind type = kind::symbol;
  bool in_template = false;  // An opening or closing that borders on a string's text.
  std::string_view text;

  bool operator==(const token&) const = default;
};

// All of `file` but the spaces between tokens. It must have parsed as HCL2, and may hold CRLF.
std::vector<token> tokens_of(const source& file, diagnostics& problems);

}  // namespace troupe::hcl
