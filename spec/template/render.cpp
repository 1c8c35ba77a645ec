#include <algorithm>

#include "spec/template/functions/function.hpp"
#include "spec/template/print.hpp"
#include "spec/template/syntax.hpp"

namespace troupe::templating {
namespace {

enum class flow : std::uint8_t { on, leave, skip };

// One call of a definition.
struct frame {
  std::vector<value> variables;
  std::string* out = nullptr;
};

// What follows a function or a method: the rest of its command, then what is piped into it.
struct given {
  std::span<const operand> written;
  const value* piped = nullptr;

  bool empty() const { return written.empty() && piped == nullptr; }
};

const function* method_of(const value& receiver, std::string_view name) {
  if (receiver.named_type() == nullptr) return nullptr;
  const auto methods = receiver.named_type()->methods;
  const auto found = std::ranges::find(methods, name, &function::name);
  return found != methods.end() ? &*found : nullptr;
}

void check_count(const function& called, std::size_t count, std::size_t receivers) {
  const int least = called.least_arguments;
  const int most = called.most_arguments;
  const auto own = static_cast<int>(count - receivers);
  if (own >= least && (most == many || own <= most)) return;
  std::string wanted = std::to_string(least);
  if (most != least) wanted += most == many ? " or more" : fmt::format(" to {}", most);
  reject("it takes {} argument{}, but got {}", wanted, most == 1 ? "" : "s", own);
}

class renderer final : rendering {
 public:
  renderer(const program& parsed, surroundings& around, missing_key missing)
      : parsed_(parsed), around_(around), missing_(missing) {}
  renderer(const renderer&) = delete;
  renderer& operator=(const renderer&) = delete;
  // A changed map may hold itself, or start a chain too long to free by recursion.
  ~renderer() {
    for (const auto& changed : changed_) changed.first->clear();
  }

  std::string run(const value& dot) {
    std::string out;
    try {
      call(parsed_.main, dot, out);
    } catch (const problem& found) {
      parsed_.place(found, at_);
    }
    return out;
  }

 private:
  surroundings& around() override { return around_; }

  std::string execute(const std::string& name, const value& dot) override {
    std::string out;
    try {
      call(definition_of(name), dot, out);
    } catch (const problem& found) {
      parsed_.place(found, at_);
    }
    return out;
  }

  const value& scratch() override {
    if (scratch_.is_none()) scratch_ = value::map();
    return scratch_;
  }

  value::map& change(const value& map) override {
    spend(4);
    return *changed_.try_emplace(&map.entries_to_change(), map).first->first;
  }

  const definition& definition_of(const std::string& name) const {
    const auto found = parsed_.defined.find(name);
    if (found == parsed_.defined.end()) reject("no template {:?} is defined", name);
    return found->second;
  }

  void call(const definition& called, const value& dot, std::string& out) {
    spend(called.slots);
    frame own{.variables = std::vector<value>(called.slots), .out = &out};
    own.variables[0] = dot;
    walk(called.body, dot, own);
  }

  flow walk(const std::vector<node>& body, const value& dot, frame& own) {
    const descent inner;
    for (const node& part : body) {
      if (const flow next = step(part, dot, own); next != flow::on) return next;
    }
    return flow::on;
  }

  flow step(const node& part, const value& dot, frame& own) {
    at_ = part.at;
    spend(1);
    const value subject = evaluate(part.subject, dot, own);
    at_ = part.at;
    switch (part.is) {
      case node::kind::text:
        append_text(*own.out, part.text);
        break;
      case node::kind::print:
        if (part.subject.slots.empty()) append_shown(*own.out, subject);
        break;
      case node::kind::choice:
        return walk(subject.is_true() ? part.body : part.otherwise, dot, own);
      case node::kind::with:
        return subject.is_true() ? walk(part.body, subject, own) : walk(part.otherwise, dot, own);
      case node::kind::range:
        return loop(part, subject, own) ? flow::on : walk(part.otherwise, dot, own);
      case node::kind::call:
        call(definition_of(part.text), subject, *own.out);
        break;
      case node::kind::leave:
        return flow::leave;
      case node::kind::skip:
        return flow::skip;
    }
    return flow::on;
  }

  // False if there is nothing to go through.
  bool loop(const node& part, const value& subject, frame& own) {
    const auto& slots = part.subject.slots;
    const auto turn = [&](const auto& key, const value& item) {
      spend(1);
      if (slots.size() == 2) own.variables[slots[0]] = key;
      if (!slots.empty()) own.variables[slots.back()] = item;
      return walk(part.body, item, own) != flow::leave;
    };
    if (subject.is(value::kind::integer)) {
      for (std::int64_t count = 0; count < subject.integer() && turn(count, count);) ++count;
      return subject.integer() > 0;
    }
    if (subject.is(value::kind::map)) {
      spend(subject.entries().size(), 4 * step_cost);
      // A copy, as the body may change the map.
      const std::vector<value::map::value_type> entries(subject.entries().begin(),
                                                        subject.entries().end());
      for (const auto& [key, item] : entries) {
        if (!turn(key, item)) break;
      }
      return !entries.empty();
    }
    if (!subject.is(value::kind::list) && !subject.is_none()) {
      reject("range cannot go through {}", subject.type_name());
    }
    const value::list& items = subject.items();
    for (std::size_t place = 0; place < items.size() && turn(place, items[place]);) ++place;
    return !items.empty();
  }

  value evaluate(const pipeline& stages, const value& dot, frame& own) {
    value passed;
    for (const command& stage : stages.commands) {
      const bool is_first = &stage == stages.commands.data();
      passed = evaluate(stage.front(), {std::span(stage).subspan(1), is_first ? nullptr : &passed},
                        dot, own);
    }
    for (const std::size_t slot : stages.slots) own.variables[slot] = passed;
    return passed;
  }

  value evaluate(const operand& first, const given& rest, const value& dot, frame& own) {
    const descent inner;
    at_ = first.at;
    spend(1 + first.fields.size());
    value found;
    if (first.is == operand::kind::function) {
      check_allowed(*first.called);
      found = invoke(*first.called, {}, first.fields.empty() ? rest : given(), dot, own);
    } else if (first.fields.empty() && !rest.empty()) {
      reject("this is no function, so it takes no arguments");
    } else if (first.is == operand::kind::group) {
      found = evaluate(*first.group, dot, own);
    } else if (first.is == operand::kind::variable) {
      found = own.variables[first.slot];
    } else {
      found = first.is == operand::kind::dot ? dot : first.constant;
    }
    for (const std::string_view& name : first.fields) {
      at_ = first.at;
      const given own_rest = &name == &first.fields.back() ? rest : given();
      if (const function* method = method_of(found, name)) {
        found = invoke(*method, {found}, own_rest, dot, own);
      } else {
        found = field_of(found, name, &name == first.fields.data());
        if (!own_rest.empty()) reject(".{} is no method, so it takes no arguments", name);
      }
    }
    return found;
  }

  value field_of(const value& holder, std::string_view name, bool starts_chain) const {
    if (holder.is_none()) {
      const bool is_forgiven =
          missing_ == missing_key::no_value || (starts_chain && missing_ == missing_key::zero);
      if (is_forgiven && holder.named_type() == nullptr) return {};
      reject("there is no value to take .{} from", name);
    }
    const value* found = holder.find(name);
    if (!holder.is(value::kind::map)) {
      if (found != nullptr && is_exported(name)) return *found;
      if (name == "String" && holder.named_type() != nullptr &&
          holder.named_type()->text != nullptr)
        return holder.named_type()->text(holder);
      reject("{} has no field {}", holder.type_name(), name);
    }
    if (found != nullptr) return *found;
    if (missing_ == missing_key::error) reject("map has no entry for key {:?}", name);
    return missing_ == missing_key::zero ? holder.zero() : value();
  }

  void check_allowed(const function& called) const {
    for (const std::string_view pattern : around_.denied) {
      if (pattern.ends_with('*') ? called.name.starts_with(pattern.substr(0, pattern.size() - 1))
                                 : called.name == pattern) {
        reject("this node's function_denylist names {}", called.name);
      }
    }
  }

  value invoke(const function& called, value::list values, const given& rest, const value& dot,
               frame& own) {
    const std::size_t at = at_;
    const std::size_t receivers = values.size();
    values.reserve(receivers + rest.written.size() + 1);
    for (const operand& written : rest.written) {
      values.push_back(evaluate(written, {}, dot, own));
      if (called.body == nullptr && values.back().is_true() == (called.name == "or"))
        return values.back();
    }
    if (rest.piped != nullptr) values.push_back(*rest.piped);
    at_ = at;
    try {
      check_count(called, values.size(), receivers);
      return called.body != nullptr ? called.body({.all = values, .from = this}) : values.back();
    } catch (const problem& found) {
      if (found.has_place) throw;
      reject("{}: {}", called.name, found.what());
    }
  }

  const program& parsed_;
  surroundings& around_;
  const missing_key missing_;
  const allowance counted_;
  std::size_t at_ = 0;  // Where a problem would be.
  value scratch_;
  std::map<value::map*, value> changed_;
};

}  // namespace

result<std::string> render(const program& parsed, const value& dot, surroundings& around,
                           missing_key missing) {
  try {
    return renderer(parsed, around, missing).run(dot);
  } catch (const problem& found) {
    return fail(fault::invalid, "{}", found.what());
  }
}

}  // namespace troupe::templating
