#include "state/json/plan.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/wire_format.h>
#include <algorithm>
#include <array>
#include <mutex>
#include <string_view>

#include "state/json/codec.hpp"
#include "state/schema/options.pb.h"

namespace troupe::json {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

constexpr std::array<std::string_view, 14> acronyms = {"id",  "cpu",  "mb",   "ip",  "dns",
                                                       "tls", "http", "grpc", "url", "acl",
                                                       "csi", "cidr", "tg",   "ttl"};

std::string capitalise(std::string word) {
  if (word == "ids") return "IDs";
  if (std::ranges::find(acronyms, word) != acronyms.end()) return absl::AsciiStrToUpper(word);
  word.front() = absl::ascii_toupper(word.front());
  return word;
}

std::string derive_name(const FieldDescriptor& field) {
  std::string name = field.options().GetExtension(pb::json);
  if (!name.empty()) return name;
  for (const auto word : absl::StrSplit(field.name(), '_', absl::SkipEmpty())) {
    name += capitalise(std::string(word));
  }
  return name;
}

std::string to_json(std::string_view text) {
  std::string out;
  append_string(out, text);
  return out;
}

std::string zero_of(const field_plan& field) {
  if (field.date) return R"("0001-01-01T00:00:00Z")";
  switch (field.type) {
    case FieldDescriptor::TYPE_MESSAGE:
    case FieldDescriptor::TYPE_BYTES:
      return "null";
    case FieldDescriptor::TYPE_STRING:
      return R"("")";
    case FieldDescriptor::TYPE_BOOL:
      return "false";
    case FieldDescriptor::TYPE_ENUM:
      return field.texts.at(field.descriptor->default_value_enum()->number());
    default:
      return "0";
  }
}

shape shape_of(const Descriptor& type) {
  if (&type == google::protobuf::Struct::descriptor()) return shape::any_object;
  if (&type == google::protobuf::ListValue::descriptor()) return shape::any_list;
  if (&type == google::protobuf::Value::descriptor()) return shape::any_value;
  return shape::record;
}

class planner {
 public:
  const message_plan& get(const Descriptor& type) {
    const std::lock_guard lock(mutex_);
    return plan_message(type);
  }

 private:
  const message_plan& plan_message(const Descriptor& type) {
    // Entered before it is filled, as a type may contain itself.
    const auto [found, fresh] = plans_.try_emplace(&type);
    message_plan& plan = found->second;
    if (!fresh) return plan;

    plan.form = shape_of(type);
    for (int i = 0; i < type.field_count(); ++i) {
      const FieldDescriptor& field = *type.field(i);
      plan.names.push_back(derive_name(field));
      if (!field.options().GetExtension(pb::internal)) {
        plan.fields.push_back(plan_field(field, plan.names.back()));
      }
    }
    std::ranges::sort(plan.fields, {},
                      [](const field_plan& field) { return field.descriptor->number(); });
    for (int position = 0; const field_plan& field : plan.fields) {
      plan.by_number.resize(field.descriptor->number(), -1);
      plan.by_number.push_back(position++);
      plan.by_lowercase_name.emplace(absl::AsciiStrToLower(field.name), &field);
    }
    return plan;
  }

  field_plan plan_field(const FieldDescriptor& field, const std::string& name) {
    field_plan plan{
        .descriptor = &field,
        .type = field.type(),
        .wire_type = google::protobuf::internal::WireFormat::WireTypeForFieldType(field.type()),
        .list = field.is_repeated() && !field.is_map(),
        .map = field.is_map(),
        .date = field.options().GetExtension(pb::rfc3339),
        .name = name,
        .key = to_json(name) + ':'};
    if (const auto* inner = field.message_type()) plan.message = &plan_message(*inner);
    if (const auto* values = field.enum_type()) {
      for (int i = 0; i < values->value_count(); ++i) {
        plan.texts.emplace(values->value(i)->number(), to_json(text_of(*values->value(i))));
      }
    }
    plan.zero = zero_of(plan);
    if (!field.options().GetExtension(pb::omit_empty)) {
      const bool nullable = field.is_repeated() || field.has_presence();
      plan.absent = plan.key + (nullable ? "null" : plan.zero) + ',';
    }
    return plan;
  }

  std::mutex mutex_;
  std::map<const Descriptor*, message_plan> plans_;
};

}  // namespace

const message_plan& plan_of(const Descriptor& type) {
  static planner shared;
  thread_local std::unordered_map<const Descriptor*, const message_plan*> known;
  const message_plan*& plan = known[&type];
  if (plan == nullptr) plan = &shared.get(type);
  return *plan;
}

const std::string& name_of(const FieldDescriptor& field) {
  return plan_of(*field.containing_type()).names.at(field.index());
}

const std::string& text_of(const google::protobuf::EnumValueDescriptor& value) {
  return value.options().HasExtension(pb::text) ? value.options().GetExtension(pb::text)
                                                : value.name();
}

}  // namespace troupe::json
