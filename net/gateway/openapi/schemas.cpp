#include "net/gateway/openapi/schemas.hpp"

#include <fmt/ranges.h>
#include <stdexcept>
#include <vector>

#include "net/gateway/openapi/handwritten.pb.h"
#include "spec/text/words.hpp"
#include "state/json/plan.hpp"

namespace troupe::gateway::openapi {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

constexpr std::string_view package = "troupe.pb.";

json_object typed(std::string_view type, bool nullable) {
  return nullable ? json_object().add("type", fmt::format(R"(["{}","null"])", type))
                  : json_object().add_text("type", type);
}

json_object whole_number(std::string_view format, bool nullable) {
  auto schema = typed("integer", nullable).add_text("format", format);
  return format.starts_with('u') ? schema.add("minimum", "0") : schema;
}

// `texts` are JSON.
json_object one_of(std::vector<std::string> texts, bool nullable) {
  if (nullable) texts.emplace_back("null");
  return typed("string", nullable).add("enum", fmt::format("[{}]", fmt::join(texts, ",")));
}

const Descriptor& message_named(std::string_view name) {
  // Naming one of its messages also has that file linked in.
  const auto* pool = pb::Metrics::descriptor()->file()->pool();
  const auto* found = pool->FindMessageTypeByName(fmt::format("{}{}", package, name));
  if (found == nullptr) throw std::logic_error(fmt::format("no message is called {}", name));
  return *found;
}

}  // namespace

json_object schemas::of(std::string_view type, side as, bool nullable) {
  if (type.ends_with('?')) return of(type.substr(0, type.size() - 1), as, true);
  if (type.starts_with('[')) {
    return typed("array", nullable).add("items", of(type.substr(1, type.size() - 2), as));
  }
  if (type.starts_with('{')) {
    return typed("object", nullable)
        .add("additionalProperties", of(type.substr(1, type.size() - 2), as));
  }
  if (spec::is_one_of(type, "string boolean object")) return typed(type, nullable);
  if (type == "integer") return whole_number("uint64", nullable);
  const auto words = spec::split(type, "|");
  if (words.size() == 1) return of(message_named(type), as, nullable);
  std::vector<std::string> texts;
  for (const auto word : words) json::append_string(texts.emplace_back(), word);
  return one_of(std::move(texts), nullable);
}

json_object schemas::components() const {
  json_object all;
  for (const auto& [name, schema] : components_) all.add(name, schema);
  return all;
}

json_object schemas::of(const Descriptor& type, side as, bool nullable) {
  switch (json::plan_of(type).form) {
    case json::shape::any_object:
      return typed("object", nullable);
    case json::shape::any_list:
      return typed("array", nullable);
    case json::shape::any_value:
      return {};
    case json::shape::record:
      break;
  }
  const auto name = type.full_name().substr(package.size()) + (as == side::read ? "-Input" : "");
  // Entered before it is filled, as a type may contain itself.
  if (const auto [place, fresh] = components_.try_emplace(name); fresh) {
    place->second = of_record(type, as);
  }
  auto link = json_object().add_text("$ref", "#/components/schemas/" + name);
  if (!nullable) return link;
  return json_object().add("anyOf", fmt::format(R"([{},{{"type":"null"}}])", link.finish()));
}

std::string schemas::of_record(const Descriptor& type, side as) {
  json_object properties;
  std::vector<std::string> always;
  for (const auto& field : json::plan_of(type).fields) {
    auto schema = of_field(field, as);
    const auto& options = field.descriptor->options();
    if (options.GetExtension(pb::refused)) {
      schema.add_text("description", "Not supported: a request that sets it is refused");
    } else if (options.GetExtension(pb::duration)) {
      schema.add_text("description", "In nanoseconds");
    }
    properties.add(field.name, schema);
    if (as == side::written && !field.absent.empty()) {
      json::append_string(always.emplace_back(), field.name);
    }
  }
  auto record = typed("object", false).add("properties", properties);
  if (!always.empty()) record.add("required", fmt::format("[{}]", fmt::join(always, ",")));
  return record.finish();
}

json_object schemas::of_field(const json::field_plan& field, side as) {
  const bool nullable = as == side::read || field.absent.ends_with(":null,");
  if (field.map) {
    return typed("object", nullable)
        .add("additionalProperties", of_value(field.message->fields.back(), as, false));
  }
  if (field.list) return typed("array", nullable).add("items", of_value(field, as, false));
  return of_value(field, as, nullable);
}

json_object schemas::of_value(const json::field_plan& field, side as, bool nullable) {
  if (field.date) return typed("string", nullable).add_text("format", "date-time");
  switch (field.descriptor->cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return of(*field.descriptor->message_type(), as, nullable);
    case FieldDescriptor::CPPTYPE_ENUM: {
      std::vector<std::string> texts;
      texts.reserve(field.texts.size());
      for (const auto& [number, text] : field.texts) texts.push_back(text);
      return one_of(std::move(texts), nullable);
    }
    case FieldDescriptor::CPPTYPE_STRING:
      if (field.type == FieldDescriptor::TYPE_STRING) return typed("string", nullable);
      return typed("string", nullable).add_text("contentEncoding", "base64");
    case FieldDescriptor::CPPTYPE_BOOL:
      return typed("boolean", nullable);
    case FieldDescriptor::CPPTYPE_DOUBLE:
    case FieldDescriptor::CPPTYPE_FLOAT:
      return typed("number", nullable).add_text("format", field.descriptor->cpp_type_name());
    default:
      return whole_number(field.descriptor->cpp_type_name(), nullable);
  }
}

}  // namespace troupe::gateway::openapi
