// HCL2's strings and heredocs. They are read as a flat list of pieces, trimmed, and then nested.
#include <algorithm>
#include <limits>

#include "spec/hcl/grammar.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

using kind = expression::kind;

struct piece {
  enum class role : std::uint8_t { text, interpolation, directive };
  role type = role::text;
  bool trims_before = false;
  bool trims_after = false;
  std::string text;  // At most one line, as "~" trims no further. For a directive, its keyword.
  span where;
  std::optional<expression> content;
};

using role = piece::role;

// From "${" or "%{".
piece take_sequence(scanner& input) {
  const scanner::nested inside(input, true);
  const std::size_t begin = input.offset();
  piece taken{.type = input.advance(2) == "${" ? role::interpolation : role::directive};
  taken.trims_before = input.take_here("~");
  if (taken.type == role::interpolation) {
    taken.content = take_expression(input);
  } else {
    const std::size_t word = input.skip_space();
    taken.text = input.take_name();
    if (!spec::is_one_of(taken.text, "if else endif for endfor")) {
      input.seek(word);
      input.reject_here("if, else, endif, for or endfor (write %%{ for a plain %{)");
    }
    if (taken.text == "if") taken.content = take_expression(input);
    if (taken.text == "for") taken.content = take_loop_head(input, kind::for_text);
  }
  taken.trims_after = input.take("~");
  input.expect("}", "to end the interpolation (write $${ for a plain ${)");
  taken.where = input.since(begin);
  if (taken.type == role::interpolation && taken.content->type == kind::reference) {
    const bool is_bare = !taken.trims_before && !taken.trims_after &&
                         taken.where.text().find('(') == std::string_view::npos;
    if (is_bare && taken.content->literal.is_null())
      taken.content->literal = value(taken.where.text());
  }
  return taken;
}

// Reads up to the end of the line, or for a quoted string up to its closing quote.
void take_line(scanner& input, bool quoted, std::vector<piece>& pieces) {
  std::string text;
  const auto flush = [&] {
    if (!text.empty()) pieces.push_back({.text = std::exchange(text, {})});
    input.count_node();
  };
  while (true) {
    text += input.advance(input.rest().find_first_of(quoted ? "$%\n\"\\" : "$%\n"));
    if (input.at_end() || input.peek() == '\n' || input.peek() == '"') break;
    if (input.peek() == '\\') {
      input.take_escape(text, dialect::hcl2);
    } else if (input.peek(1) == input.peek() && input.peek(2) == '{') {
      text += input.advance(3).substr(1);
    } else if (input.peek(1) == '{') {
      flush();
      pieces.push_back(take_sequence(input));
    } else {
      text += input.advance(1);
    }
  }
  if (!quoted) text += input.advance(1);
  flush();
}

void apply_trim_marks(std::vector<piece>& pieces) {
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (pieces[i].type != role::text) continue;
    std::string& text = pieces[i].text;
    if (i > 0 && pieces[i - 1].trims_after) text = std::string(spec::trim_left(text));
    if (i + 1 < pieces.size() && pieces[i + 1].trims_before) {
      text.resize(spec::trim_right(text).size());
    }
  }
}

// Blank lines neither count nor change.
void remove_common_indent(std::vector<piece>& pieces) {
  std::size_t common = std::numeric_limits<std::size_t>::max();
  std::vector<std::string*> lines;
  bool starts_line = true;
  for (piece& each : pieces) {
    if (starts_line && each.type != role::text) return;
    const std::size_t kept = spec::trim_left(each.text).size();
    const bool ends_line = each.text.ends_with('\n');
    if (starts_line && (kept > 0 || !ends_line)) {
      common = std::min(common, each.text.size() - kept);
      lines.push_back(&each.text);
    }
    starts_line = ends_line;
  }
  for (std::string* line : lines) line->erase(0, common);
}

class template_builder {
 public:
  template_builder(scanner& input, std::size_t begin, std::vector<piece> pieces)
      : input_(&input), begin_(begin), pieces_(std::move(pieces)) {}

  expression build() {
    expression whole = take_parts();
    if (next_ < pieces_.size()) {
      reject(pieces_[next_].where, "this {} has nothing to close", pieces_[next_].text);
    }
    return whole;
  }

 private:
  // Up to the end, or a directive that closes something.
  expression take_parts() {
    expression parts{.type = kind::text};
    while (next_ < pieces_.size()) {
      piece& current = pieces_[next_];
      if (current.type == role::text) {
        parts.operands.push_back(take_text());
        continue;
      }
      if (!current.content) break;
      ++next_;
      parts.operands.push_back(current.type == role::interpolation
                                   ? std::move(*current.content)
                                   : take_directive(current, std::move(*current.content)));
    }
    if (parts.operands.empty()) return make_literal(*input_, begin_, value(std::string()));
    if (parts.operands.size() == 1 && parts.operands.front().type == kind::literal &&
        parts.operands.front().literal.is_string()) {
      return std::move(parts.operands.front());
    }
    return make_node(*input_, begin_, std::move(parts));
  }

  expression take_text() {
    std::string text = std::move(pieces_[next_++].text);
    while (next_ < pieces_.size() && pieces_[next_].type == role::text)
      text += pieces_[next_++].text;
    return make_literal(*input_, begin_, value(std::move(text)));
  }

  bool take_closer(std::string_view keyword) {
    if (next_ == pieces_.size() || pieces_[next_].text != keyword) return false;
    ++next_;
    return true;
  }

  expression take_directive(const piece& opening, expression head) {
    const scanner::nested inside(*input_, true);
    expression node;
    if (opening.text == "for") {
      node = std::move(head);
      node.operands.push_back(make_literal(*input_, begin_, value(true)));
      node.operands.push_back(take_parts());
    } else {
      node = {.type = kind::conditional, .operands = operands_of(std::move(head), take_parts())};
      node.operands.push_back(
          take_closer("else") ? take_parts() : make_literal(*input_, begin_, value(std::string())));
    }
    if (!take_closer("end" + opening.text)) {
      reject(opening.where, "this {0} has no %{{ end{0} }}", opening.text);
    }
    return make_node(*input_, opening.where.begin, std::move(node));
  }

  scanner* input_;
  std::size_t begin_;
  std::vector<piece> pieces_;
  std::size_t next_ = 0;
};

}  // namespace

expression take_template(scanner& input) {
  const std::size_t begin = input.offset();
  std::vector<piece> pieces;
  bool indented = false;
  if (input.take_here("\"")) {
    take_line(input, true, pieces);
    if (!input.take_here("\"")) {
      reject(input.since(begin),
             "this string has no closing quote; for several lines use a heredoc");
    }
  } else {
    const scanner::heredoc open = input.take_heredoc_start();
    indented = open.indented;
    while (!input.take_heredoc_end(open)) take_line(input, false, pieces);
  }
  // "${x}" alone is x, whatever its type.
  if (pieces.size() == 1 && pieces.front().type == role::interpolation) {
    if (auto& content = pieces.front().content) return std::move(*content);
  }
  apply_trim_marks(pieces);
  if (indented) remove_common_indent(pieces);
  return template_builder(input, begin, std::move(pieces)).build();
}

}  // namespace troupe::hcl
