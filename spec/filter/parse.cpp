#include <google/protobuf/struct.pb.h>
#include <algorithm>

#include "spec/filter/fields.hpp"
#include "spec/filter/tree.hpp"
#include "spec/hcl/scanner.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

using node = filter::node;
using kind = node::kind;

constexpr std::size_t max_bytes = 8192;

bool is_word_letter(char each) {
  return is_letter(each) || is_digit(each) || each == '_' || each == '-' || each == '/';
}

// A selector or a value: which one shows only from the operator that follows.
struct operand {
  std::vector<std::string> names;
  bool quoted = false;
  hcl::span where;

  [[nodiscard]] std::string text() const { return fmt::to_string(fmt::join(names, ".")); }
};

// A quoted selector is a JSON Pointer: "/Meta/team".
std::vector<std::string> selector_names(const operand& written) {
  if (!written.quoted) return written.names;
  const std::string pointer = written.text();
  if (!pointer.starts_with('/'))
    hcl::reject(written.where, "expected a selector such as Status, found a string");
  std::vector<std::string> names;
  for (const std::string_view part : split(std::string_view(pointer).substr(1), "/")) {
    const std::string with_slashes = fmt::to_string(fmt::join(split(part, "~1"), "/"));
    names.push_back(fmt::to_string(fmt::join(split(with_slashes, "~0"), "~")));
  }
  return names;
}

class filter_parser {
 public:
  filter_parser(hcl::scanner& input, const Descriptor& type) : input_(&input), type_(&type) {}

  node take_all() {
    const hcl::scanner::nested whole(*input_, true);
    input_->skip_space();
    if (input_->at_end()) return {};
    node root = take_junction(kind::any_of);
    input_->skip_space();
    if (!input_->at_end()) input_->reject_here(R"("and", "or" or the end)");
    return root;
  }

 private:
  node take_junction(kind type) {
    node joined{.type = type};
    const auto take_part = [&] {
      return type == kind::any_of ? take_junction(kind::all_of) : take_term();
    };
    joined.operands.push_back(take_part());
    while (input_->take_keyword(type == kind::any_of ? "or" : "and"))
      joined.operands.push_back(take_part());
    return joined.operands.size() == 1 ? std::move(joined.operands.front()) : std::move(joined);
  }

  node take_term() {
    const hcl::scanner::nested inside(*input_, true);
    if (input_->take_keyword("not")) {
      node inner = take_term();
      inner.negated = !inner.negated;
      return inner;
    }
    if (!input_->take("(")) return take_comparison();
    node inner = take_junction(kind::any_of);
    input_->expect(")", "to match the \"(\"");
    return inner;
  }

  std::string take_string() {
    const std::size_t begin = input_->skip_space();
    const char quote = input_->peek();
    if (quote != '"' && quote != '`') input_->reject_here("a string");
    std::string text;
    for (input_->advance(1); !input_->take_here({&quote, 1});) {
      if (input_->at_end()) hcl::reject(input_->since(begin), "this string has no closing quote");
      if (quote == '"' && input_->peek() == '\\') {
        input_->take_escape(text, hcl::dialect::hcl1);
      } else {
        text += input_->advance(1);
      }
    }
    return text;
  }

  std::string take_word(std::string_view wanted) {
    const std::string_view rest = input_->rest();
    const auto length =
        static_cast<std::size_t>(std::ranges::find_if_not(rest, is_word_letter) - rest.begin());
    if (length == 0) input_->reject_here(wanted);
    return std::string(input_->advance(length));
  }

  operand take_operand(std::string_view wanted) {
    const std::size_t begin = input_->skip_space();
    operand taken{.quoted = input_->peek() == '"' || input_->peek() == '`'};
    taken.names.push_back(taken.quoted ? take_string() : take_word(wanted));
    while (!taken.quoted && (input_->peek() == '.' || input_->peek() == '[')) {
      if (input_->advance(1) == ".") {
        taken.names.push_back(take_word("a name"));
      } else {
        taken.names.push_back(is_digit(input_->peek()) ? take_word("an index") : take_string());
        input_->expect("]", "after the key");
      }
    }
    taken.where = input_->since(begin);
    return taken;
  }

  // Returns whether the selector comes second, as it does with "in".
  bool take_operator(node& comparison) {
    comparison.type = kind::equals;
    if (input_->take("==")) return false;
    comparison.negated = input_->take("!=");
    if (comparison.negated) return false;

    const bool is_test = input_->take_keyword("is");
    comparison.negated = input_->take_keyword("not");
    if (is_test) {
      comparison.type = input_->take_keyword("nil") ? kind::is_nil : kind::is_empty;
      if (comparison.type == kind::is_empty && !input_->take_keyword("empty")) {
        input_->reject_here(R"("empty" or "nil")");
      }
      return false;
    }
    comparison.type = input_->take_keyword("matches") ? kind::matches : kind::contains;
    if (comparison.type == kind::matches || input_->take_keyword("contains")) return false;
    if (!input_->take_keyword("in")) input_->reject_here("==, !=, is, in, contains or matches");
    return true;
  }

  node take_comparison() {
    node comparison;
    operand selector = take_operand("a selector");
    const bool reversed = take_operator(comparison);
    if (comparison.type != kind::is_empty && comparison.type != kind::is_nil) {
      operand given = take_operand(reversed ? "a selector" : "a value");
      if (reversed) std::swap(selector, given);
      comparison.wanted = given.text();
      if (comparison.type == kind::matches) {
        comparison.pattern = std::make_shared<const RE2>(comparison.wanted, RE2::Quiet);
        if (!comparison.pattern->ok()) hcl::reject(given.where, "{}", comparison.pattern->error());
      }
    }
    if (const result<> bound = bind_selector(selector_names(selector), *type_, comparison);
        !bound) {
      hcl::reject(selector.where, "{}", bound.error().message);
    }
    return comparison;
  }

  hcl::scanner* input_;
  const Descriptor* type_;
};

result<filter::node> parse(std::string_view expression, const Descriptor& type) {
  if (expression.size() > max_bytes)
    return fail(fault::invalid, "the filter is longer than {} bytes", max_bytes);
  filter::node root;
  hcl::diagnostics problems;
  const result<> parsed = problems.run([&] {
    hcl::scanner input(problems.add_file("filter", expression), problems);
    root = filter_parser(input, type).take_all();
  });
  if (!parsed) return fail(parsed);
  return root;
}

void add_fields(const filter::node& part, state::excerpt& all) {
  for (const auto& inner : part.operands) add_fields(inner, all);
  auto* reached = &all;
  for (const auto& [field, key] : part.steps) {
    reached = &reached->parts[field->number()];
    const auto* type = field->message_type();
    if (type != nullptr && !field->is_map() && type != google::protobuf::Struct::descriptor())
      continue;
    reached->whole = true;
    return;
  }
}

}  // namespace

result<filter> filter::compile(std::string_view expression, const Descriptor& type) {
  auto root = parse(expression, type);
  if (!root) return fail(root);
  filter compiled;
  compiled.root_ = std::make_shared<const node>(std::move(*root));
  return compiled;
}

state::excerpt fields_in_filter(std::string_view expression, const Descriptor& type) {
  state::excerpt all;
  if (const auto root = parse(expression, type)) add_fields(*root, all);
  return all;
}

}  // namespace troupe::spec
