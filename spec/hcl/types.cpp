#include "spec/hcl/types.hpp"

#include <algorithm>

#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

using kind = expression::kind;

bool is_optional(const expression& type) {
  return type.type == kind::call && type.name == "optional" && type.operands.size() == 1;
}

bool has_string(const value& collection) {
  if (!collection.is_object()) return std::ranges::any_of(collection.items(), &value::is_string);
  return std::ranges::any_of(collection.entries(),
                             [](const auto& entry) { return entry.second.is_string(); });
}

value convert_collection(const value& given, const expression& type) {
  const expression& element_type = type.operands.front();
  const bool is_map = type.name == "map";
  if (is_map ? !given.is_object() : !given.is_sequence())
    given.reject_as(is_map ? "a map" : "a list");
  const bool to_strings = element_type.name == "any" && has_string(given);
  value::object entries;
  value::list items;
  std::size_t size = 0;
  given.for_each([&](const value& key, const value& element) {
    value converted = to_strings && !element.is_null() ? value(element.to_text())
                                                       : convert(element, element_type);
    check_size(size += converted.size());  // Optional attributes make it grow.
    if (is_map) {
      entries.emplace(key.to_text(), std::move(converted));
    } else {
      items.push_back(std::move(converted));
    }
  });
  if (is_map) return value(std::move(entries)).typed();
  return type.name == "set" ? value::set_of(std::move(items)) : value(std::move(items)).typed();
}

value convert_object(const value& given, const std::vector<expression>& attributes) {
  value::object entries;
  for (std::size_t i = 0; i < attributes.size(); i += 2) {
    const std::string name = attributes[i].literal.to_text();
    const expression& type = attributes[i + 1];
    const auto found = given.entries().find(name);
    if (found != given.entries().end()) {
      entries[name] = convert(found->second, is_optional(type) ? type.operands.front() : type);
    } else if (is_optional(type)) {
      entries[name] = value();
    } else {
      reject({}, "the object needs the attribute {:?}", name);
    }
  }
  return value(std::move(entries));
}

value convert_tuple(const value& given, const std::vector<expression>& types) {
  if (given.items().size() != types.size()) {
    reject({}, "expected {} elements, found {}", types.size(), given.items().size());
  }
  value::list items;
  for (const expression& type : types) items.push_back(convert(given.items()[items.size()], type));
  return value(std::move(items));
}

}  // namespace

value with_common_type(const value& chosen, const value& other) {
  // Collections of one shape agree element by element. Any others become lists or maps.
  if (chosen.type() == value::kind::list && other.is_sequence()) {
    const bool alike = !other.is_typed() && chosen.items().size() == other.items().size();
    const bool any_string = has_string(chosen) || has_string(other);
    if (!any_string || chosen.is_typed()) return chosen;
    value::list items;
    for (const value& item : chosen.items()) {
      items.push_back(unified(item, !alike || other.items()[items.size()].is_string()));
    }
    return value(std::move(items));
  }
  if (chosen.is_object() && other.is_object()) {
    const auto key = &value::object::value_type::first;
    const bool alike =
        !other.is_typed() && std::ranges::equal(chosen.entries(), other.entries(), {}, key, key);
    const bool any_string = has_string(chosen) || has_string(other);
    if (!any_string || chosen.is_typed()) return chosen;
    value::object entries = chosen.entries();
    for (auto& [name, element] : entries) {
      element = unified(element, !alike || other.entries().at(name).is_string());
    }
    return value(std::move(entries));
  }
  return unified(chosen, other.is_string());
}

void check_type(const expression& type) {
  if (type.type == kind::reference && type.operands.empty() &&
      spec::is_one_of(type.name, "string number bool any")) {
    return;
  }
  if (type.type == kind::call && type.operands.size() == 1) {
    const expression& inner = type.operands.front();
    if (spec::is_one_of(type.name, "list set map")) {
      check_type(inner);
      return;
    }
    if (type.name == "tuple" && inner.type == kind::tuple) {
      std::ranges::for_each(inner.operands, check_type);
      return;
    }
    if (type.name == "object" && inner.type == kind::object) {
      for (std::size_t i = 1; i < inner.operands.size(); i += 2) {
        const expression& each = inner.operands[i];
        check_type(is_optional(each) ? each.operands.front() : each);
      }
      return;
    }
  }
  reject(type.where,
         "expected a type, without quotes: string, number, bool, any, list(T), set(T), map(T), "
         "object({{ name = T }}) or tuple([T])");
}

value convert(const value& given, const expression& type) {
  if (given.is_null() || type.name == "any") return given;
  if (type.name == "string") return given.is_string() ? given : value(given.to_text());
  if (type.name == "number") return given.to_numeral();
  if (type.name == "bool") return value(given.to_bool());
  if (type.name == "object") return convert_object(given, type.operands.front().operands);
  if (type.name == "tuple") return convert_tuple(given, type.operands.front().operands);
  return convert_collection(given, type);
}

}  // namespace troupe::hcl
