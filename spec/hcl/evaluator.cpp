#include "spec/hcl/evaluator.hpp"

#include <cmath>

#include "spec/hcl/functions/function.hpp"
#include "spec/hcl/types.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

using kind = expression::kind;

// Unwinding is much slower than a step.
constexpr std::size_t failure_cost = 100 * step_cost;

template <class Step>
auto blaming(const span& where, const Step& step) {
  try {
    return step();
  } catch (problem& found) {
    if (found.where.file == nullptr) found.where = where;
    throw;
  }
}

// These are read whole by whatever takes them.
bool is_text_or_number(const value& given) {
  return given.is_string() || given.type() == value::kind::numeric;
}

std::size_t width_of(const value& given) {
  if (given.is_object()) return given.entries().size();
  return given.is_sequence() ? given.items().size() : 0;
}

value calculate(std::string_view symbol, number left, number right) {
  if (symbol == "+") return value(left + right);
  if (symbol == "-") return value(left - right);
  if (symbol == "*") return value(left * right);
  if (symbol == "<") return value(left < right);
  if (symbol == ">") return value(left > right);
  if (symbol == "<=") return value(left <= right);
  if (symbol == ">=") return value(left >= right);
  if (right == 0) reject({}, "this divides by zero");
  return value(symbol == "/" ? left / right : std::fmod(left, right));
}

// What a loop has made so far.
class loop_result {
 public:
  explicit loop_result(const expression& loop) : loop_(&loop) {}

  void add(std::string key, value element) {
    size_ += key.size() + element.size();
    check_size(size_);
    if (loop_->type == kind::for_text) {
      text_ += element.to_text();
      return;
    }
    const auto [group, added] = groups_.try_emplace(std::move(key));
    if (loop_->type == kind::for_object && !added && !loop_->ellipsis) {
      reject(loop_->operands[3].where,
             R"(the key {:?} comes twice; put "..." after the value to group them)", group->first);
    }
    group->second.push_back(std::move(element));
  }

  value finish() {
    if (loop_->type == kind::for_text) return value(std::move(text_));
    if (loop_->type == kind::for_tuple) return value(std::move(groups_[""]));
    value::object entries;
    for (auto& [key, group] : groups_) {
      entries.emplace(key, loop_->ellipsis ? value(std::move(group)) : group.front());
    }
    return value(std::move(entries));
  }

 private:
  const expression* loop_;
  std::string text_;
  std::map<std::string, value::list> groups_;  // A tuple is one group with no key.
  std::size_t size_ = 0;
};

}  // namespace

void evaluator::define_variable(const std::string& name, std::optional<value> content) {
  variables_[name] = {.content = std::move(content)};
}

void evaluator::define_local(const attribute& local) {
  locals_[local.name] = {.pending = &local.content};
}

void evaluator::evaluate_locals() {
  for (const auto& entry : locals_) {
    problems_->attempt({}, [&] { look_up("local", locals_, entry.first); });
  }
}

value evaluator::charged(value made) {
  charge(made.size());
  return made;
}

template <class T>
T evaluator::evaluate_as(T (value::*convert)() const, const expression& node, const scope* names) {
  const value found = evaluate(node, names);
  if (is_text_or_number(found)) charge(found.size() - step_cost);
  return blaming(node.where, [&] { return (found.*convert)(); });
}

value evaluator::evaluate(const expression& node, const scope* names) {
  const int outer_depth = depth_;
  try {
    charge(step_cost);
    if (++depth_ > max_evaluation_depth) {
      throw problem({}, fmt::format("evaluation goes more than {} deep", max_evaluation_depth),
                    true);
    }
    value found = evaluate_node(node, names);
    depth_ = outer_depth;
    return found;
  } catch (problem& found) {
    depth_ = outer_depth;
    work_.owe(failure_cost);
    if (found.where.file == nullptr) found.where = node.where;
    throw;
  }
}

value evaluator::evaluate_node(const expression& node, const scope* names) {
  switch (node.type) {
    case kind::literal:
      return node.literal;
    case kind::reference:
      return evaluate_reference(node, names);
    case kind::index: {
      const value collection = evaluate(node.operands[0], names);
      return collection.at(charged(evaluate(node.operands[1], names)));
    }
    case kind::splat:
      return evaluate_splat(node, names);
    case kind::call:
      return evaluate_call(node, names);
    case kind::unary:
      return node.name == "!" ? value(!evaluate_as(&value::to_bool, node.operands[0], names))
                              : value(-evaluate_as(&value::to_number, node.operands[0], names));
    case kind::binary:
      return evaluate_binary(node, names);
    case kind::conditional:
      return evaluate_conditional(node, names);
    case kind::tuple: {
      value::list items;
      for (const expression& item : node.operands) items.push_back(evaluate(item, names));
      return value(std::move(items));
    }
    case kind::object:
      return evaluate_object(node, names);
    case kind::text:
      return evaluate_text(node, names);
    case kind::for_tuple:
    case kind::for_object:
    case kind::for_text:
      break;
  }
  return evaluate_loop(node, names);
}

value evaluator::look_up(std::string_view root, definitions& known, const std::string& name) {
  const auto found = known.find(name);
  if (found == known.end()) {
    std::vector<std::string_view> names;
    for (const auto& entry : known) names.emplace_back(entry.first);
    charge(names.size() * step_cost);
    reject({}, "{}.{} is not defined{}", root, name, spec::suggestion(name, names));
  }
  definition& defined = found->second;
  if (defined.in_progress) reject({}, "{}.{} depends on itself", root, name);
  if (const expression* pending = std::exchange(defined.pending, nullptr)) {
    defined.in_progress = true;
    problems_->attempt(pending->where, [&] { defined.content = evaluate(*pending, nullptr); });
    defined.in_progress = false;
  }
  if (!defined.content) throw problem({}, "");
  return *defined.content;
}

value evaluator::evaluate_reference(const expression& node, const scope* names) {
  while (names != nullptr && names->name != node.name) names = names->outer;
  std::span<const expression> keys = node.operands;
  charge(node.where.end - node.where.begin);
  value found;
  if (names != nullptr) {
    found = *names->bound;
  } else if (node.name != "var" && node.name != "local") {
    if (!node.literal.is_null()) return node.literal;
    return value(fmt::format("${{{}}}", node.where.text()));
  } else if (definitions& known = node.name == "var" ? variables_ : locals_; !keys.empty()) {
    found = look_up(node.name, known, keys.front().literal.to_text());
    keys = keys.subspan(1);
  } else {
    value::object all;
    for (const auto& entry : known) {
      charge(step_cost + entry.first.size());
      all.emplace(entry.first, look_up(node.name, known, entry.first));
    }
    found = value(std::move(all));
  }
  const value* reached = &found;
  for (const expression& key : keys) {
    reached = blaming(key.where, [&] { return &reached->at(key.literal); });
  }
  return *reached;
}

value evaluator::evaluate_splat(const expression& node, const scope* names) {
  value collection = evaluate(node.operands[0], names);
  if (!collection.is_sequence()) {
    collection = value(collection.is_null() ? value::list() : value::list{collection});
  }
  value::list taken;
  for (const value& element : collection.items()) {
    const scope inner{splat_element, &element, names};
    taken.push_back(evaluate(node.operands[1], &inner));
  }
  return value(std::move(taken));
}

value evaluator::evaluate_binary(const expression& node, const scope* names) {
  const expression& left = node.operands[0];
  const expression& right = node.operands[1];
  if (node.name == "&&" || node.name == "||") {
    const bool first = evaluate_as(&value::to_bool, left, names);
    return value(first == (node.name == "||") ? first : evaluate_as(&value::to_bool, right, names));
  }
  if (node.name == "==" || node.name == "!=") {
    const value first = evaluate(left, names);
    const value second = evaluate(right, names);
    charge(std::min(first.size(), second.size()));
    // Equal values have equal types, so a list(string) is never [].
    const auto is_written_out = [](const expression& side) {
      return side.type == kind::tuple || side.type == kind::object;
    };
    const bool types_differ =
        (first.is_typed() && is_written_out(right)) || (second.is_typed() && is_written_out(left));
    return value((!types_differ && first == second) == (node.name == "=="));
  }
  const number first = evaluate_as(&value::to_number, left, names);
  return calculate(node.name, first, evaluate_as(&value::to_number, right, names));
}

value evaluator::evaluate_conditional(const expression& node, const scope* names) {
  const bool holds = evaluate_as(&value::to_bool, node.operands[0], names);
  value chosen = evaluate(node.operands[holds ? 1 : 2], names);
  if (chosen.is_string() || chosen.is_null()) return chosen;
  const std::optional<value> other = try_to_evaluate(node.operands[holds ? 2 : 1], names);
  if (!other) return chosen;
  charge((width_of(chosen) + width_of(*other)) * step_cost);
  return with_common_type(chosen, *other);
}

value evaluator::evaluate_object(const expression& node, const scope* names) {
  value::object entries;
  for (std::size_t i = 0; i < node.operands.size(); i += 2) {
    std::string key = evaluate_as(&value::to_text, node.operands[i], names);
    entries.insert_or_assign(std::move(key), evaluate(node.operands[i + 1], names));
  }
  return value(std::move(entries));
}

value evaluator::evaluate_text(const expression& node, const scope* names) {
  std::string text;
  for (const expression& part : node.operands) {
    text += evaluate_as(&value::to_text, part, names);
    check_size(text.size());
  }
  return value(std::move(text));
}

value evaluator::evaluate_loop(const expression& node, const scope* names) {
  const value collection = evaluate(node.operands[0], names);
  if (!collection.is_object()) blaming(node.operands[0].where, [&] { return &collection.items(); });
  loop_result made(node);
  collection.for_each([&](const value& key, const value& element) {
    if (key.is_string()) charge(key.size());
    const scope with_key{node.key_name, &key, names};
    const scope inner{node.name, &element, &with_key};
    if (!evaluate_as(&value::to_bool, node.operands[1], &inner)) return;
    std::string new_key;
    if (node.type == kind::for_object) {
      new_key = evaluate_as(&value::to_text, node.operands[3], &inner);
    }
    made.add(std::move(new_key), evaluate(node.operands[2], &inner));
  });
  return node.type == kind::for_text ? charged(made.finish()) : made.finish();
}

std::optional<value> evaluator::try_to_evaluate(const expression& node, const scope* names) {
  try {
    return evaluate(node, names);
  } catch (const problem& found) {
    if (found.fatal) throw;
    return std::nullopt;
  }
}

value evaluator::evaluate_call(const expression& node, const scope* names) {
  // These three take expressions, not values.
  if (node.name == "try") {
    for (const expression& candidate : node.operands) {
      if (std::optional<value> found = try_to_evaluate(candidate, names)) return *found;
    }
    reject(node.where, "every argument of try() failed");
  }
  if (node.name == "can") {
    if (node.operands.size() != 1) reject(node.where, "can() takes 1 argument");
    return value(try_to_evaluate(node.operands[0], names).has_value());
  }
  if (node.name == "convert") {
    if (node.operands.size() != 2) reject(node.where, "convert() takes a value and a type");
    check_type(node.operands[1]);
    return charged(convert(charged(evaluate(node.operands[0], names)), node.operands[1]));
  }

  const function& called = find_function(node.name);
  if (called.uses_machine && sandboxed_) {
    reject(node.where, "{}() is not available here: it would look at the server's files",
           node.name);
  }
  value::list given;
  for (const expression& argument : node.operands) given.push_back(evaluate(argument, names));
  if (node.ellipsis) {
    const value last = charged(given.back());
    given.pop_back();
    given.insert(given.end(), last.items().begin(), last.items().end());
  }
  for (const value& argument : given) {
    if (!called.only_picks || is_text_or_number(argument)) charge(argument.size());
  }
  charge(called.extra_cost);
  const value made = call(called, given, work_);
  return called.only_picks ? made : charged(made);
}

}  // namespace troupe::hcl
