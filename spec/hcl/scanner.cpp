#include "spec/hcl/scanner.hpp"

#include <tuple>

#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

using spec::is_digit;

// Beyond ASCII every byte counts as part of a letter, but for the no-break space and general
// punctuation, which arrive when text is copied from a web page.
bool starts_with_letter(std::string_view text) {
  if (text.empty() || text.starts_with("\u00a0") || text.starts_with("\xe2\x80")) return false;
  const auto first = static_cast<unsigned char>(text.front());
  return spec::is_letter(text.front()) || first == '_' || first >= 0x80;
}

std::optional<char32_t> code_at(std::string_view text, std::size_t digits, int base) {
  if (text.size() < digits) return std::nullopt;
  return spec::parse_integer<std::uint32_t>(text.substr(0, digits), base);
}

}  // namespace

void reject_nesting(span where) {
  throw problem(where, fmt::format("this is nested more than {} deep", max_nesting), true);
}

scanner::nested::nested(scanner& input, bool multiline)
    : input_(&input), was_multiline_(input.multiline_) {
  if (input.depth_ >= max_nesting) reject_nesting(input.here());
  ++input.depth_;
  input.multiline_ = multiline;
}

scanner::nested::~nested() {
  --input_->depth_;
  input_->multiline_ = was_multiline_;
}

void scanner::count_node(std::size_t weight) {
  nodes_ += weight;
  if (nodes_ <= max_syntax_nodes) return;
  throw problem(here(),
                fmt::format("the file has more than {} values and blocks", max_syntax_nodes), true);
}

std::string_view scanner::advance(std::size_t length) {
  const std::string_view taken = text_.substr(offset_, length);
  offset_ += taken.size();
  return taken;
}

bool scanner::take_here(std::string_view symbol) {
  if (peek() != symbol.front() || !rest().starts_with(symbol)) return false;
  offset_ += symbol.size();
  return true;
}

std::size_t scanner::skip_space() {
  auto& [from, to] = skipped_[multiline_ ? 1 : 0];
  if (offset_ == from) return offset_ = to;
  const std::size_t start = offset_;
  while (true) {
    const char next = peek();
    if (next == ' ' || next == '\t' || (next == '\n' && multiline_)) {
      ++offset_;
    } else if (next == '#' || (next == '/' && peek(1) == '/')) {
      offset_ += rest_of_line().size();
    } else if (next == '/' && peek(1) == '*') {
      const std::size_t end = text_.find("*/", offset_ + 2);
      if (end == std::string_view::npos) throw problem(here(2), "this comment has no */", true);
      offset_ = end + 2;
    } else {
      if (offset_ > start) std::tie(from, to) = std::pair(start, offset_);
      return offset_;
    }
  }
}

std::size_t scanner::skip_lines() {
  for (skip_space(); peek() == '\n'; skip_space()) ++offset_;
  return offset_;
}

bool scanner::take(std::string_view symbol) {
  const std::size_t start = offset_;
  skip_space();
  if (take_here(symbol)) return true;
  offset_ = start;
  return false;
}

bool scanner::take_keyword(std::string_view word) {
  const std::size_t start = offset_;
  if (take_name() == word) return true;
  offset_ = start;
  return false;
}

std::string_view scanner::take_name() {
  const std::size_t before = offset_;
  const std::size_t start = skip_space();
  if (!starts_with_letter(rest())) {
    offset_ = before;
    return {};
  }
  while (is_digit(peek()) || peek() == '-' || starts_with_letter(rest())) ++offset_;
  return since(start).text();
}

void scanner::expect(std::string_view symbol, std::string_view purpose) {
  if (!take(symbol)) reject_here(fmt::format("\"{}\" {}", symbol, purpose));
}

std::string_view scanner::expect_name(std::string_view wanted) {
  const std::string_view name = take_name();
  if (name.empty()) reject_here(wanted);
  return name;
}

void scanner::reject_here(std::string_view wanted) {
  const std::size_t start = skip_space();
  if (at_end()) reject(here(), "expected {}, found the end of the file", wanted);
  if (peek() == '\n') reject(here(), "expected {}, found the end of the line", wanted);
  if (take_name().empty()) {
    constexpr std::size_t longest_letter = 4;
    advance(
        spec::to_utf8(spec::to_code_points(rest().substr(0, longest_letter)).substr(0, 1)).size());
  }
  const span found = since(start);
  const bool is_quote = spec::is_one_of(found.text(), "' ` “ ” ‘ ’");
  reject(found, "expected {}, found {:?}{}", wanted, found.text(),
         is_quote ? "; strings take straight double quotes" : "");
}

std::string_view scanner::take_digits() {
  if (!is_digit(peek(peek() == '.' ? 1 : 0))) return {};
  const std::size_t start = offset_;
  const auto skip_digits = [this](std::size_t lead) {
    if (!is_digit(peek(lead))) return;
    offset_ += lead;
    while (is_digit(peek())) ++offset_;
  };
  skip_digits(0);
  if (peek() == '.') skip_digits(1);
  if (peek() == 'e' || peek() == 'E') skip_digits(peek(1) == '+' || peek(1) == '-' ? 2 : 1);
  return since(start).text();
}

value scanner::take_number() {
  const std::size_t start = offset_;
  const std::optional<value> amount = value::numeral(take_digits());
  if (!amount) reject(since(start), "this number is out of range");
  return *amount;
}

void scanner::take_escape(std::string& into, dialect style) {
  // HCL2 has the first five.
  constexpr std::string_view selectors = "nrt\"\\/abfv";
  constexpr std::string_view meanings = "\n\r\t\"\\/\a\b\f\v";
  const std::size_t start = offset_++;
  const std::size_t simple = selectors.substr(0, style == dialect::hcl2 ? 5 : 10).find(peek());
  if (simple != std::string_view::npos) {
    into += meanings[simple];
    ++offset_;
    return;
  }

  if (const auto octal = code_at(rest(), 3, 8); octal && style == dialect::hcl1) {
    into += spec::to_utf8(std::u32string(1, *octal));
    offset_ += 3;
    return;
  }

  const std::size_t digits = peek() == 'U' ? 8 : (peek() == 'u' ? 4 : 2);
  const bool is_code = digits > 2 || (peek() == 'x' && style == dialect::hcl1);
  auto code = is_code ? code_at(rest().substr(1), digits, 16) : std::nullopt;
  if (code) {
    offset_ += digits + 1;
    // JSON writes a character beyond 16 bits as a pair of surrogates.
    const auto low = rest().starts_with("\\u") ? code_at(rest().substr(2), 4, 16) : std::nullopt;
    if (*code >> 10U == 0x36 && low && *low >> 10U == 0x37) {
      code = 0x10000 + ((*code & 0x3ffU) << 10U) + (*low & 0x3ffU);
      offset_ += 6;
    }
    const std::string letter = spec::to_utf8(std::u32string(1, *code));
    into += letter;
    if (!letter.empty()) return;
  }
  problems_->report({file_, start, std::min(std::max(offset_, start + 2), text_.size())},
                    R"(this is not an escape sequence; write \\ for a backslash)");
}

scanner::heredoc scanner::take_heredoc_start() {
  const std::size_t start = offset_;
  offset_ += 2;
  heredoc open{.indented = take_here("-")};
  open.marker = spec::trim_right(rest_of_line());
  const std::size_t line_length = rest_of_line().size();
  const std::size_t marker_start = offset_;
  while (is_digit(peek()) || peek() == '-' || starts_with_letter(rest())) ++offset_;
  open.where = since(start);
  if (open.marker.empty() || since(marker_start).text() != open.marker) {
    throw problem(open.where, "a heredoc starts with a word such as <<EOT and then a new line",
                  true);
  }
  offset_ = marker_start;
  advance(line_length + 1);
  return open;
}

bool scanner::take_heredoc_end(const heredoc& open) {
  if (at_end()) {
    throw problem(open.where,
                  fmt::format("this heredoc never ends: no line holds only {}", open.marker), true);
  }
  if (spec::trim(rest_of_line()) != open.marker) return false;
  offset_ += rest_of_line().size();
  return true;
}

}  // namespace troupe::hcl
