#include "spec/hcl/outline.hpp"

#include <map>

#include "spec/hcl/blocks.hpp"

namespace troupe::hcl {
namespace {

// `written` is null within a value that was computed, whose parts have no places of their own.
void add_value(const value& given, const expression* written, outline& into) {
  if (given.is_sequence()) {
    const bool is_literal = written != nullptr && written->type == expression::kind::tuple;
    for (std::size_t i = 0; i < given.items().size(); ++i) {
      add_value(given.items()[i], is_literal ? &written->operands[i] : nullptr, into);
    }
  } else if (given.is_object()) {
    std::map<std::string, std::size_t> keys;
    const bool is_literal = written != nullptr && written->type == expression::kind::object;
    for (std::size_t i = 0; is_literal && i < written->operands.size(); i += 2) {
      const value& key = written->operands[i].literal;
      if (key.is_string()) keys[key.to_text()] = i;
    }
    for (const auto& [name, element] : given.entries()) {
      outline& part = into.parts.emplace_back(outline{.name = name, .where = into.where});
      const expression* inner = nullptr;
      if (const auto key = keys.find(name); key != keys.end()) {
        inner = &written->operands[key->second + 1];
        part.where.begin = written->operands[key->second].where.begin;
        part.where.end = inner->where.end;
      }
      add_value(element, inner, part);
    }
  } else if (!given.is_null()) {
    into.values.push_back(given.to_text());
  }
}

void add_body(const body& content, const scope* names, evaluator& values, outline& into) {
  for (const attribute& each : content.attributes) {
    const value given = values.evaluate(each.content, names);
    if (given.is_null()) continue;
    values.charge(given.size());
    const span whole{each.where.file, each.where.begin, each.content.where.end};
    add_value(given, &each.content,
              into.parts.emplace_back(outline{.name = each.name, .where = whole}));
  }
  for_each_block(content, names, values, [&](const block_instance& each) {
    outline part{.name = std::string(each.type),
                 .label = each.labels.empty() ? "" : each.labels.front(),
                 .where = each.where,
                 .is_block = true};
    add_body(*each.content, each.names, values, part);
    into.parts.push_back(std::move(part));
  });
}

}  // namespace

void add_parts(const body& content, evaluator& values, outline& into) {
  add_body(content, nullptr, values, into);
}

}  // namespace troupe::hcl
