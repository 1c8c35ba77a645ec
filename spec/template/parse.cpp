#include <algorithm>
#include <unordered_map>

#include "spec/template/functions/function.hpp"
#include "spec/template/syntax.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::templating {
namespace {

constexpr std::size_t max_delimiter_bytes = 64;
constexpr std::string_view spaces = " \t\r\n";

bool is_space(char letter) { return spaces.find(letter) != spaces.npos; }
bool is_name_part(char letter) {
  return spec::is_letter(letter) || spec::is_digit(letter) || letter == '_' ||
         static_cast<unsigned char>(letter) >= 0x80U;
}

bool is_blank(const definition& defined) {
  return std::ranges::all_of(defined.body, [](const node& part) {
    return part.is == node::kind::text && spec::trim(part.text).empty();
  });
}

// The variables of one definition. Each declaration gets a slot of its own.
class scope {
 public:
  std::size_t declare(std::string_view name) {
    open_.push_back(name);
    return visible_[name].emplace_back(slots++);
  }
  std::size_t find(std::string_view name) {
    const auto& found = visible_[name];
    if (found.empty() && name != "$") reject("the variable {} is not defined here", name);
    return found.empty() ? 0 : found.back();
  }
  std::size_t mark() const { return open_.size(); }
  void close(std::size_t mark) {
    for (; open_.size() > mark; open_.pop_back()) visible_[open_.back()].pop_back();
  }

  std::size_t slots = 1;
  int loops = 0;

 private:
  std::vector<std::string_view> open_;
  std::unordered_map<std::string_view, std::vector<std::size_t>> visible_;
};

class parser {
 public:
  parser(program& made, const syntax_options& options)
      : made_(made),
        functions_(options.functions),
        left_(options.left.empty() ? std::string_view("{{") : options.left),
        right_(options.right.empty() ? std::string_view("}}") : options.right),
        rest_(made.source) {}

  void read() {
    try {
      if (const auto ending = read_nodes(made_.main.body, true); !ending.empty()) {
        reject("this {} belongs to no if, with, range or define", ending);
      }
      made_.main.slots = scope_.slots;
    } catch (const problem& found) {
      made_.place(found, blamed_);
    }
  }

 private:
  std::size_t here() const { return made_.source.size() - rest_.size(); }
  char peek(std::size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }

  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::string_view take_while(bool (*fits)(char), std::size_t skipped = 0) {
    const std::string_view taken(rest_.begin(),
                                 std::find_if_not(rest_.begin() + skipped, rest_.end(), fits));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool take_word(std::string_view word) {
    skip_spaces();
    return !is_name_part(peek(word.size())) && take(word);
  }

  void skip_spaces() {
    take_while(is_space);
    blamed_ = here();
  }

  bool at_trim_marker() const {
    return peek() == '-' && is_space(made_.source[here() - 1]) &&
           rest_.substr(1).starts_with(right_);
  }
  bool at_close() const { return rest_.starts_with(right_) || at_trim_marker(); }

  void close_action() {
    skip_spaces();
    if (!at_close()) unexpected();
    const bool trims = at_trim_marker();
    rest_.remove_prefix(right_.size() + (trims ? 1 : 0));
    if (trims) take_while(is_space);
  }

  [[noreturn]] void unexpected() {
    blamed_ = rest_.empty() ? action_ : here();
    if (rest_.empty()) reject("this action is never closed with {}", right_);
    const std::u32string letters = spec::to_code_points(rest_.substr(0, 4));
    reject("{:?} is not expected here", at_close() ? right_ : spec::to_utf8(letters.substr(0, 1)));
  }

  void count_node() {
    if (++nodes_ > max_syntax_nodes) reject("it has more than {} parts", max_syntax_nodes);
  }

  // Reads up to the next action and opens that. False at the end of the source.
  bool read_text(std::vector<node>& into) {
    std::string_view text = rest_.substr(0, rest_.find(left_));
    const std::size_t at = here();
    rest_.remove_prefix(text.size());
    blamed_ = action_ = here();
    const bool has_action = take(left_);
    if (has_action && peek() == '-' && is_space(peek(1))) {
      rest_.remove_prefix(2);
      text = text.substr(0, text.find_last_not_of(spaces) + 1);
    }
    if (!text.empty()) into.push_back({.at = at, .text = std::string(text)});
    return has_action;
  }

  // Gives "end" or "else", with that action still open, or nothing at the end of the source.
  std::string_view read_nodes(std::vector<node>& into, bool at_top = false) {
    while (read_text(into)) {
      count_node();
      for (const std::string_view ending : {"end", "else"}) {
        if (!rest_.starts_with("/*") && take_word(ending)) return ending;
      }
      if (take("/*")) {
        const auto end = rest_.find("*/");
        if (end == rest_.npos) reject("this comment is never closed");
        rest_.remove_prefix(end + 2);
        close_action();
      } else if (take_word("define")) {
        if (!at_top) reject("define must stand outside of every other action");
        const std::string name = read_name();
        close_action();
        read_definition(name);
      } else {
        into.push_back(read_action());
      }
    }
    return {};
  }

  node read_action() {
    node made{.is = node::kind::print, .at = here()};
    if (take_word("if")) return read_control(node::kind::choice, "if");
    if (take_word("with")) return read_control(node::kind::with, "with");
    if (take_word("range")) return read_control(node::kind::range, "range");
    if (const bool is_block = take_word("block"); is_block || take_word("template")) {
      made.is = node::kind::call;
      made.text = read_name();
      skip_spaces();
      if (is_block || !at_close()) made.subject = read_pipeline();
      close_action();
      if (is_block) read_definition(made.text);
      return made;
    }
    if (const bool leaves = take_word("break"); leaves || take_word("continue")) {
      if (scope_.loops == 0) reject("break and continue belong in a range");
      made.is = leaves ? node::kind::leave : node::kind::skip;
    } else {
      made.subject = read_pipeline();
    }
    close_action();
    return made;
  }

  std::string read_name() {
    skip_spaces();
    if (peek() != '"' && peek() != '`') reject("a template's name must be in quotes");
    return take_quoted(rest_);
  }

  void require_end(std::string_view ending, std::string_view opener, std::size_t opened_at) {
    if (ending == "else") reject("this else is one too many for its {}", opener);
    if (ending.empty()) {
      blamed_ = opened_at;
      reject("this {} has no {}end{}", opener, left_, right_);
    }
    close_action();
  }

  void read_definition(const std::string& name) {
    const descent inner;
    const std::size_t opened_at = action_;
    scope outer = std::exchange(scope_, {});
    definition made;
    require_end(read_nodes(made.body), "define", opened_at);
    made.slots = std::exchange(scope_, std::move(outer)).slots;
    blamed_ = opened_at;
    definition& known = made_.defined[name];
    if (is_blank(known)) {
      known = std::move(made);
    } else if (!is_blank(made)) {
      reject("the template {:?} is defined twice", name);
    }
  }

  node read_control(node::kind kind, std::string_view word) {
    const descent inner;
    const std::size_t mark = scope_.mark();
    const int loops = kind == node::kind::range ? 1 : 0;
    node made{.is = kind, .at = action_, .subject = read_pipeline(loops == 1)};
    close_action();
    scope_.loops += loops;
    std::string_view ending = read_nodes(made.body);
    scope_.loops -= loops;
    if (ending == "else" && take_word("if")) {
      made.otherwise.push_back(read_control(node::kind::choice, "if"));
    } else if (ending == "else" && take_word("with")) {
      made.otherwise.push_back(read_control(node::kind::with, "with"));
    } else {
      if (ending == "else") {
        close_action();
        ending = read_nodes(made.otherwise);
      }
      require_end(ending, word, made.at);
    }
    scope_.close(mark);
    return made;
  }

  pipeline read_pipeline(bool may_set_two = false) {
    const descent inner;
    skip_spaces();
    const std::string_view start = rest_;
    std::vector<std::string_view> names;
    while (peek() == '$') {
      names.push_back(take_while(is_name_part, 1));
      skip_spaces();
      if (!may_set_two || names.size() == 2 || !take(",")) break;
      skip_spaces();
    }
    const bool declares = !names.empty() && take(":=");
    const bool assigns = !names.empty() && !declares && !at_close() && take("=");
    if (!declares && !assigns) {
      names.clear();
      rest_ = start;
    }

    pipeline made;
    blamed_ = made_.source.size() - start.size();
    for (const auto name : names) made.slots.push_back(assigns ? scope_.find(name) : 0);
    do {
      command next = read_command(made.commands.empty());
      if (!next.empty()) made.commands.push_back(std::move(next));
    } while (!at_close() && take("|"));
    for (std::size_t i = 0; declares && i < names.size(); ++i)
      made.slots[i] = scope_.declare(names[i]);
    return made;
  }

  // As in Go, a pipeline may end in a bar.
  command read_command(bool is_first) {
    const auto at_end = [this] { return at_close() || peek() == '|' || peek() == ')'; };
    command made;
    for (skip_spaces(); !at_end(); skip_spaces()) {
      made.push_back(read_operand());
      if (!is_space(peek()) && !at_end()) unexpected();
    }
    if (made.empty() && (is_first || peek() == '|')) reject("a value is missing here");
    return made;
  }

  operand read_operand() {
    count_node();
    operand made{.at = here()};
    const char first = peek();
    if (first == '"' || first == '`') {
      made.constant = take_quoted(rest_);
    } else if (first == '\'') {
      made.constant = take_character(rest_);
    } else if (first == '-' || first == '+' || spec::is_digit(peek(first == '.' ? 1 : 0))) {
      made.constant = take_number(rest_);
    } else if (first == '.') {
      made.is = operand::kind::dot;
      if (!is_name_part(peek(1))) take(".");
    } else if (first == '$') {
      made.is = operand::kind::variable;
      made.slot = scope_.find(take_while(is_name_part, 1));
    } else if (take("(")) {
      made.is = operand::kind::group;
      made.group = std::make_unique<pipeline>(read_pipeline());
      blamed_ = made.at;
      if (!take(")")) reject("this parenthesis is never closed");
    } else {
      read_word(made);
    }
    while (made.is != operand::kind::constant && is_name_part(peek(1)) && take(".")) {
      made.fields.push_back(take_while(is_name_part));
    }
    return made;
  }

  void read_word(operand& into) {
    const std::string_view word = take_while(is_name_part);
    if (word.empty()) unexpected();
    if (word == "true" || word == "false") {
      into.constant = word == "true";
    } else if (word != "nil") {
      into.is = operand::kind::function;
      into.called = &find_function(word, functions_);
    }
  }

  program& made_;
  dialect functions_;
  std::string_view left_;
  std::string_view right_;
  std::string_view rest_;
  std::size_t action_ = 0;  // Where the latest action opened.
  std::size_t blamed_ = 0;  // Where a problem would be.
  std::size_t nodes_ = 0;
  scope scope_;
};

}  // namespace

void program::place(const problem& found, std::size_t at) const {
  if (found.has_place) throw problem(found);
  const std::string_view before = std::string_view(source).substr(0, at);
  const std::size_t column = spec::to_code_points(before.substr(before.rfind('\n') + 1)).size();
  problem placed(fmt::format("{}:{}:{}: {}", name, std::ranges::count(before, '\n') + 1, column + 1,
                             found.what()));
  placed.has_place = true;
  throw problem(placed);
}

result<std::shared_ptr<const program>> parse(std::string_view source,
                                             const syntax_options& options) {
  if (source.size() > max_source_bytes) {
    return fail(fault::invalid, "{}: it is larger than the limit of {} MiB", options.name,
                max_source_bytes >> 20U);
  }
  if (std::max(options.left.size(), options.right.size()) > max_delimiter_bytes) {
    return fail(fault::invalid, "{}: a delimiter is longer than the limit of {} bytes",
                options.name, max_delimiter_bytes);
  }
  auto made = std::make_shared<program>();
  made->name = options.name;
  made->source = source;
  try {
    parser(*made, options).read();
  } catch (const problem& found) {
    return fail(fault::invalid, "{}", found.what());
  }
  return made;
}

}  // namespace troupe::templating
