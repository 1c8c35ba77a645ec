// The style is that of `nomad fmt`, so that a team may use either.
#include "spec/hcl/layout.hpp"

#include <algorithm>
#include <span>

#include "spec/hcl/syntax.hpp"
#include "spec/hcl/tokens.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

using kind = token::kind;
using tokens = std::span<const token>;

constexpr std::size_t indent_width = 2;
constexpr std::size_t max_laid_out_bytes = std::size_t{64} << 20U;

bool is(const token& given, std::string_view symbols) {
  return given.type != kind::text && !given.in_template && spec::is_one_of(given.text, symbols);
}

// Whether a minus that follows it is a sign.
bool awaits_operand(const token* given) {
  return given == nullptr || (given->type == kind::symbol && !is(*given, "=> . ...")) ||
         is(*given, "( [ {");
}

// `earlier` stands before `left` in the line, if anything does.
bool space_between(const token* earlier, const token& left, const token& right) {
  if (left.type == kind::text || left.type == kind::string_start ||
      left.type == kind::heredoc_start || right.type == kind::text ||
      right.type == kind::string_end || right.type == kind::line_end) {
    return false;
  }
  if (is(left, ".") || is(right, ". , ...")) return false;
  if (left.type == kind::name && is(right, "(")) return false;
  if (is(right, "[") &&
      (left.type == kind::name || left.type == kind::numeral || left.type == kind::closing)) {
    return left.text == "in" && earlier != nullptr && earlier->type == kind::name;
  }
  if (is(left, ",")) return true;
  if (is(left, "-")) return !awaits_operand(earlier);
  if (is(left, "!")) return false;
  // Braces keep their distance, even from those of an interpolation.
  if (is(left, "{") || is(right, "}")) return !is(left, "{") || !is(right, "}");
  if (left.in_template && right.in_template) return false;
  if ((left.in_template && is(right, "{")) || (is(left, "}") && right.in_template)) return true;
  return left.type != kind::opening && right.type != kind::closing;
}

// How many more brackets it opens than it closes, up to any heredoc.
int balance(tokens run) {
  int open = 0;
  for (const token& each : run) {
    if (each.type == kind::heredoc_start) break;
    open +=
        static_cast<int>(each.type == kind::opening) - static_cast<int>(each.type == kind::closing);
  }
  return open;
}

// A line is indented by the lines before it that still have brackets open, however many each has.
class indentation {
 public:
  std::size_t of(tokens line) {
    int change = balance(line);
    const std::size_t outer = open_.size();
    if (change > 0) open_.push_back(change);
    for (; change < 0 && !open_.empty(); ++change) {
      if (--open_.back() == 0) open_.pop_back();
    }
    return std::min(outer, open_.size()) * indent_width;
  }

 private:
  std::vector<int> open_;
};

// A line, cut where it is to be aligned with its neighbours.
struct row {
  std::string start;
  std::string assignment;  // From "=" on, unless the value opens a bracket and leaves it open.
  std::string comment;
};

std::string spaced(tokens run) {
  std::string text;
  for (std::size_t i = 0; i < run.size(); ++i) {
    if (i > 0 && space_between(i > 1 ? &run[i - 2] : nullptr, run[i - 1], run[i])) text += ' ';
    text += run[i].text;
  }
  return text;
}

row row_of(tokens line, indentation& indents) {
  if (line.front().type == kind::line_end) return {.start = spaced(line)};
  row made{.start = std::string(indents.of(line), ' ')};
  const kind last = line.back().type;
  if (line.size() > 1 && (last == kind::line_comment || last == kind::comment)) {
    made.comment = line.back().text;
    line = line.first(line.size() - 1);
  }
  const auto equals =
      std::find_if(line.begin() + 1, line.end(), [](const token& each) { return is(each, "="); });
  if (const tokens value(equals, line.end()); balance(value) == 0) {
    made.assignment = spaced(value);
    line = {line.begin(), equals};
  }
  made.start += spaced(line);
  return made;
}

void check_length(std::size_t bytes) {
  if (bytes > max_laid_out_bytes) {
    reject({}, "the formatted file would be larger than {} MiB", max_laid_out_bytes >> 20U);
  }
}

// Moves `cell` to the end of each row's start, in one column for neighbours that all have one.
void align(std::vector<row>& rows, std::string row::* cell) {
  const auto lacks_it = [&](const row& each) { return (each.*cell).empty(); };
  std::size_t padding = 0;
  for (auto first = rows.begin(); first != rows.end();) {
    const auto end = std::find_if(first, rows.end(), lacks_it);
    std::size_t column = 0;
    for (const row& each : std::span(first, end)) {
      column = std::max(column, spec::count_letters(each.start) + 1);
    }
    for (row& each : std::span(first, end)) {
      const std::size_t gap = column - spec::count_letters(each.start);
      check_length(padding += gap);
      each.start.append(gap, ' ').append(each.*cell);
    }
    first = std::find_if_not(end, rows.end(), lacks_it);
  }
}

std::string laid_out(tokens rest) {
  std::vector<row> rows;
  indentation indents;
  for (std::size_t length = 0; !rest.empty();) {
    const auto last = std::find_if(rest.begin(), rest.end() - 1, [](const token& each) {
      return each.type == kind::line_end || each.type == kind::line_comment;
    });
    check_length(length +=
                 rows.emplace_back(row_of({rest.begin(), last + 1}, indents)).start.size());
    rest = {last + 1, rest.end()};
  }
  align(rows, &row::assignment);
  align(rows, &row::comment);
  std::string text;
  for (const row& each : rows) text += each.start;
  return text;
}

}  // namespace

result<std::string> lay_out(std::string_view file_name, std::string_view text) {
  diagnostics problems;
  const std::string name(file_name);
  // Unlike the text that is parsed, this keeps its line ends.
  const source written{name, std::string(spec::without_bom(text))};
  source made{name};
  const result<> outcome = problems.run([&] {
    parse_body(problems.add_file(name, text), dialect::hcl2, problems);
    problems.stop_if_failed();
    const std::vector<token> all = tokens_of(written, problems);
    made.text = laid_out(all);
    // Nomad keeps the space at a file's very end, and -check must agree with it.
    if (!all.empty()) {
      made.text.append(written.text.data() + written.text.size() - all.back().text.end(), ' ');
    }
    if (tokens_of(made, problems) != all || spec::without_bom(made.text) != made.text) {
      reject({}, "formatting {:?} would join words that stand apart, so it is left alone", name);
    }
  });
  if (!outcome) return fail(outcome);
  return std::move(made.text);
}

}  // namespace troupe::hcl
