#include "spec/schema/fields.hpp"

#include <fmt/format.h>
#include <google/protobuf/struct.pb.h>
#include <algorithm>
#include <unordered_map>

#include "state/json/codec.hpp"

namespace troupe::spec {
namespace {

field_shape shape_of(const FieldDescriptor& described) {
  const Descriptor* type = described.message_type();
  if (type == nullptr) return field_shape::scalar;
  if (type == google::protobuf::Struct::descriptor()) return field_shape::free_form;
  if (!described.is_map()) return field_shape::block;
  return type->map_value()->message_type() == nullptr ? field_shape::text_map
                                                      : field_shape::block_map;
}

message_schema describe(const Descriptor& type) {
  message_schema schema;
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& described = *type.field(i);
    const auto& options = described.options();
    const std::string& hcl = options.GetExtension(pb::hcl);
    const bool is_label = options.GetExtension(pb::hcl_label);
    if (is_label) schema.label = &described;
    schema.fields.push_back({.descriptor = &described,
                             .name = hcl.empty() || hcl == "-" ? described.name() : hcl,
                             .shape = shape_of(described),
                             .impact = options.GetExtension(pb::impact),
                             .settable = hcl != "-" && !is_label,
                             .is_duration = options.GetExtension(pb::duration),
                             .refused = options.GetExtension(pb::refused)});
  }
  return schema;
}

bool is_set(const Message& message, const FieldDescriptor& described) {
  const auto& reflection = *message.GetReflection();
  return described.is_repeated() ? reflection.FieldSize(message, &described) > 0
                                 : reflection.HasField(message, &described);
}

bool asks_something(const Message& message, const FieldDescriptor& described) {
  if (!is_set(message, described)) return false;
  if (described.is_repeated()) return true;
  if (described.message_type() != nullptr) {
    return !asks_nothing(message.GetReflection()->GetMessage(message, &described));
  }
  const std::string text = scalar_text(message, described);
  if (described.cpp_type() == FieldDescriptor::CPPTYPE_STRING) return !text.empty();
  return text != "0" && text != "false";
}

// An inner block asks for something even when it is empty, as in `connect { sidecar_service {} }`.
bool holds_a_block(const Message& message, const field& outer) {
  if (outer.shape != field_shape::block || outer.descriptor->is_repeated()) return false;
  const Message& block = message.GetReflection()->GetMessage(message, outer.descriptor);
  return std::ranges::any_of(schema_of(*block.GetDescriptor()).fields, [&](const field& inner) {
    return inner.shape == field_shape::block && is_set(block, *inner.descriptor);
  });
}

void collect_refused(Message& message, std::vector<std::string>& found);

// Puts the name of `block` before what is found inside it.
void collect_refused_within(const field& holder, Message& block, std::vector<std::string>& found) {
  const std::size_t first = found.size();
  collect_refused(block, found);
  if (found.size() == first) return;
  const FieldDescriptor* label = schema_of(*block.GetDescriptor()).label;
  for (std::size_t i = first; i < found.size(); ++i) {
    found[i] = label == nullptr
                   ? fmt::format("{}.{}", holder.name, found[i])
                   : fmt::format("{} {:?}: {}", holder.name, scalar_text(block, *label), found[i]);
  }
}

void collect_refused(Message& message, std::vector<std::string>& found) {
  const auto& reflection = *message.GetReflection();
  for (const field& each : schema_of(*message.GetDescriptor()).fields) {
    const FieldDescriptor* described = each.descriptor;
    if (!each.refused && each.shape != field_shape::block) continue;
    if (!is_set(message, *described)) continue;
    if (each.refused && (asks_something(message, *described) || holds_a_block(message, each))) {
      found.emplace_back(each.name);
    } else if (each.refused) {
      reflection.ClearField(&message, described);
    } else if (described->is_repeated()) {
      for (int i = 0; i < reflection.FieldSize(message, described); ++i) {
        collect_refused_within(each, *reflection.MutableRepeatedMessage(&message, described, i),
                               found);
      }
    } else {
      collect_refused_within(each, *reflection.MutableMessage(&message, described), found);
    }
  }
}

}  // namespace

const message_schema& schema_of(const Descriptor& type) {
  thread_local std::unordered_map<const Descriptor*, message_schema> known;
  const auto [entry, added] = known.try_emplace(&type);
  if (added) entry->second = describe(type);
  return entry->second;
}

std::string scalar_text(const Message& message, const FieldDescriptor& scalar, int index) {
  using google::protobuf::Reflection;
  const Reflection& reflection = *message.GetReflection();
  const auto get = [&](auto single, auto repeated) {
    return index < 0 ? (reflection.*single)(message, &scalar)
                     : (reflection.*repeated)(message, &scalar, index);
  };
  switch (scalar.cpp_type()) {
    case FieldDescriptor::CPPTYPE_STRING:
      return get(&Reflection::GetString, &Reflection::GetRepeatedString);
    case FieldDescriptor::CPPTYPE_BOOL:
      return fmt::to_string(get(&Reflection::GetBool, &Reflection::GetRepeatedBool));
    case FieldDescriptor::CPPTYPE_INT32:
      return fmt::to_string(get(&Reflection::GetInt32, &Reflection::GetRepeatedInt32));
    case FieldDescriptor::CPPTYPE_INT64:
      return fmt::to_string(get(&Reflection::GetInt64, &Reflection::GetRepeatedInt64));
    case FieldDescriptor::CPPTYPE_UINT32:
      return fmt::to_string(get(&Reflection::GetUInt32, &Reflection::GetRepeatedUInt32));
    case FieldDescriptor::CPPTYPE_UINT64:
      return fmt::to_string(get(&Reflection::GetUInt64, &Reflection::GetRepeatedUInt64));
    case FieldDescriptor::CPPTYPE_FLOAT:
      return fmt::to_string(get(&Reflection::GetFloat, &Reflection::GetRepeatedFloat));
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return fmt::to_string(get(&Reflection::GetDouble, &Reflection::GetRepeatedDouble));
    case FieldDescriptor::CPPTYPE_ENUM:
      return json::text_of(*get(&Reflection::GetEnum, &Reflection::GetRepeatedEnum));
    case FieldDescriptor::CPPTYPE_MESSAGE:
      break;
  }
  return {};
}

bool asks_nothing(const Message& message) {
  return std::ranges::none_of(schema_of(*message.GetDescriptor()).fields, [&](const field& each) {
    return asks_something(message, *each.descriptor);
  });
}

std::vector<std::string> take_refused(Message& message) {
  std::vector<std::string> found;
  collect_refused(message, found);
  return found;
}

}  // namespace troupe::spec
