// What selectors and comparisons mean.
#include <google/protobuf/struct.pb.h>
#include <algorithm>

#include "spec/filter/tree.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"
#include "state/json/codec.hpp"

namespace troupe::spec {
namespace {

using google::protobuf::Struct;
using google::protobuf::Value;
using node = filter::node;
using kind = node::kind;

result<const FieldDescriptor*> find_field(const Descriptor& type, const std::string& name) {
  std::vector<std::string_view> known;
  for (int i = 0; i < type.field_count(); ++i) {
    if (type.field(i)->options().GetExtension(pb::internal)) continue;
    if (json::name_of(*type.field(i)) == name) return type.field(i);
    known.emplace_back(json::name_of(*type.field(i)));
  }
  return fail(fault::invalid, "there is no field {:?} here{}", name, suggestion(name, known));
}

const FieldDescriptor& element_of(const FieldDescriptor& described) {
  return described.is_map() ? *described.message_type()->map_value() : described;
}

// Spells the value as scalar_text() will spell the field.
result<> respell(std::string& wanted, const FieldDescriptor& scalar) {
  const auto type = scalar.cpp_type();
  if (type == FieldDescriptor::CPPTYPE_STRING || type == FieldDescriptor::CPPTYPE_ENUM) return {};
  if (type == FieldDescriptor::CPPTYPE_BOOL) {
    const bool is_true = is_one_of(to_lower(wanted), "true t 1");
    if (!is_true && !is_one_of(to_lower(wanted), "false f 0")) {
      return fail(fault::invalid, "this is true or false, never {:?}", wanted);
    }
    wanted = fmt::to_string(is_true);
    return {};
  }
  if (const auto whole = parse_integer<std::int64_t>(wanted)) {
    wanted = fmt::to_string(*whole);
    return {};
  }
  double amount = 0;
  const std::string_view digits = wanted;
  if (digits.empty() || std::from_chars(digits.begin(), digits.end(), amount).ptr != digits.end()) {
    return fail(fault::invalid, "this is a number, never {:?}", wanted);
  }
  wanted = fmt::to_string(amount);
  return {};
}

result<> check_comparison(node& comparison) {
  const selector_step& last = comparison.steps.back();
  const FieldDescriptor& element = element_of(*last.field);
  if (comparison.type == kind::is_empty || comparison.type == kind::is_nil ||
      element.message_type() == Struct::descriptor()) {
    return {};
  }
  const bool is_collection = last.field->is_repeated() && !last.key;
  if (is_collection && comparison.type != kind::contains) {
    return fail(fault::invalid, R"(this is a list or a map: use "in", "contains" or "is empty")");
  }
  if (is_collection && last.field->is_map()) return {};
  if (element.message_type() != nullptr)
    return fail(fault::invalid, "this holds objects: select one of their fields");
  if (is_collection || comparison.type == kind::equals) return respell(comparison.wanted, element);
  return {};
}

bool compare_text(const node& comparison, const std::string& text) {
  switch (comparison.type) {
    case kind::equals:
      return text == comparison.wanted;
    case kind::contains:
      return text.find(comparison.wanted) != std::string::npos;
    case kind::matches:
      return RE2::PartialMatch(text, *comparison.pattern);
    default:
      return comparison.type == kind::is_empty && text.empty();
  }
}

// A key that a map lacks is empty, and equals nothing.
bool compare_missing(const node& comparison) {
  return comparison.type == kind::is_empty || comparison.type == kind::is_nil;
}

bool compare_size(const node& comparison, std::size_t size) {
  return size == 0 && compare_missing(comparison);
}

bool compare_object(const node& comparison, const Struct& object,
                    std::span<const std::string> keys);

bool compare_value(const node& comparison, const Value& given, std::span<const std::string> keys) {
  if (given.has_struct_value()) return compare_object(comparison, given.struct_value(), keys);
  const auto& items = given.list_value().values();
  if (!keys.empty()) {
    const int index = parse_integer<int>(keys.front()).value_or(-1);
    if (index < 0 || index >= items.size()) return compare_missing(comparison);
    return compare_value(comparison, items[index], keys.subspan(1));
  }
  if (given.has_string_value()) return compare_text(comparison, given.string_value());
  if (given.has_number_value())
    return compare_text(comparison, fmt::to_string(given.number_value()));
  if (given.has_bool_value()) return compare_text(comparison, fmt::to_string(given.bool_value()));
  if (comparison.type != kind::contains)
    return compare_size(comparison, static_cast<std::size_t>(items.size()));
  const node equality{.type = kind::equals, .wanted = comparison.wanted};
  return std::ranges::any_of(items,
                             [&](const Value& item) { return compare_value(equality, item, {}); });
}

bool compare_object(const node& comparison, const Struct& object,
                    std::span<const std::string> keys) {
  if (keys.empty()) {
    return comparison.type == kind::contains ? object.fields().contains(comparison.wanted)
                                             : compare_size(comparison, object.fields().size());
  }
  const auto found = object.fields().find(keys.front());
  if (found == object.fields().end()) return compare_missing(comparison);
  return compare_value(comparison, found->second, keys.subspan(1));
}

const Message* find_entry(const Message& owner, const FieldDescriptor& map,
                          const std::string& key) {
  const auto& reflection = *owner.GetReflection();
  for (int i = 0; i < reflection.FieldSize(owner, &map); ++i) {
    const Message& entry = reflection.GetRepeatedMessage(owner, &map, i);
    if (scalar_text(entry, *map.message_type()->map_key()) == key) return &entry;
  }
  return nullptr;
}

bool compare_collection(const node& comparison, const Message& owner, const FieldDescriptor& list) {
  const int size = owner.GetReflection()->FieldSize(owner, &list);
  if (comparison.type != kind::contains) return size == 0;
  if (list.is_map()) return find_entry(owner, list, comparison.wanted) != nullptr;
  for (int i = 0; i < size; ++i) {
    if (scalar_text(owner, list, i) == comparison.wanted) return true;
  }
  return false;
}

bool compare(const node& comparison, const Message& message, std::span<const selector_step> steps) {
  const selector_step& step = steps.front();
  const Message* owner = &message;
  int index = -1;
  if (step.field->is_repeated()) {
    if (!step.key) return compare_collection(comparison, message, *step.field);
    if (step.field->is_map()) {
      owner = find_entry(message, *step.field, *step.key);
    } else {
      index = parse_integer<int>(*step.key).value_or(0);
    }
    if (owner == nullptr || index >= message.GetReflection()->FieldSize(message, step.field)) {
      return compare_missing(comparison);
    }
  }

  const FieldDescriptor& element = element_of(*step.field);
  const auto& reflection = *owner->GetReflection();
  const bool is_unset =
      !step.key && element.has_presence() && !reflection.HasField(*owner, &element);
  if (is_unset && compare_missing(comparison)) return true;
  if (element.message_type() == nullptr)
    return compare_text(comparison, scalar_text(*owner, element, index));
  if (is_unset) return false;
  const Message& inner = index < 0 ? reflection.GetMessage(*owner, &element)
                                   : reflection.GetRepeatedMessage(*owner, &element, index);
  if (const auto* object = google::protobuf::DynamicCastToGenerated<Struct>(&inner)) {
    return compare_object(comparison, *object, comparison.free_keys);
  }
  return steps.size() > 1 && compare(comparison, inner, steps.subspan(1));
}

bool holds(const node& test, const Message& message) {
  const auto part_holds = [&](const node& part) { return holds(part, message); };
  if (test.type == kind::all_of)
    return std::ranges::all_of(test.operands, part_holds) != test.negated;
  if (test.type == kind::any_of)
    return std::ranges::any_of(test.operands, part_holds) != test.negated;
  return compare(test, message, test.steps) != test.negated;
}

}  // namespace

result<> bind_selector(const std::vector<std::string>& names, const Descriptor& type,
                       node& comparison) {
  const Descriptor* within = &type;
  for (auto name = names.begin(); name != names.end();) {
    if (within == Struct::descriptor()) {
      comparison.free_keys.assign(name, names.end());
      break;
    }
    if (within == nullptr) return fail(fault::invalid, "{} has no fields", *(name - 1));
    const result<const FieldDescriptor*> found = find_field(*within, *name++);
    if (!found) return fail(found);
    selector_step& step = comparison.steps.emplace_back();
    step.field = *found;
    if (step.field->is_repeated() && name != names.end()) {
      if (!step.field->is_map() && parse_integer<int>(*name).value_or(-1) < 0) {
        return fail(fault::invalid, "{} is a list, so an index must follow it", *(name - 1));
      }
      step.key = *name++;
    }
    within = element_of(*step.field).message_type();
  }
  return check_comparison(comparison);
}

bool filter::matches(const Message& message) const { return !root_ || holds(*root_, message); }

}  // namespace troupe::spec
