#include "spec/drivers/decode.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "spec/schema/fields.hpp"
#include "spec/text/duration.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

using google::protobuf::Struct;
using google::protobuf::Value;

std::map<std::string_view, const Value*> sorted(const Struct& object) {
  std::map<std::string_view, const Value*> entries;
  for (const auto& [key, value] : object.fields()) {
    if (!value.has_null_value()) entries.emplace(key, &value);
  }
  return entries;
}

// Numbers and booleans count, as HCL converts them.
std::optional<std::string> text_of(const Value& given) {
  if (given.has_bool_value()) return fmt::to_string(given.bool_value());
  if (given.has_number_value()) {
    const double number = given.number_value();
    return number == std::trunc(number) ? fmt::format("{:.0f}", number) : fmt::to_string(number);
  }
  if (!given.has_string_value() || given.string_value().find('\0') != std::string::npos) {
    return std::nullopt;
  }
  return given.string_value();
}

// Blocks arrive in lists, and those of an HCL1 list in lists within it.
bool gather_objects(const Value& given, std::vector<const Struct*>& objects) {
  if (given.has_struct_value()) objects.push_back(&given.struct_value());
  if (!given.has_list_value()) return given.has_struct_value();
  return std::ranges::all_of(given.list_value().values(),
                             [&](const Value& item) { return gather_objects(item, objects); });
}

bool asks_for_nothing(const Value& given) {
  if (given.has_list_value()) return given.list_value().values().empty();
  const auto text = text_of(given);
  return text && (text->empty() || is_one_of(*text, "0 false"));
}

class config_decoder {
 public:
  config_decoder(findings& found, bool interpolated) : found_(found), interpolated_(interpolated) {}

  void read_block(const Struct& given, Message& into, std::string_view owner) {
    const auto& fields = schema_of(*into.GetDescriptor()).fields;
    for (const auto& [key, value] : sorted(given)) {
      const auto known = std::ranges::find(fields, key, &field::name);
      if (known == fields.end() || !known->settable) {
        std::vector<std::string_view> names;
        for (const field& each : fields) {
          if (each.settable && !each.refused) names.push_back(each.name);
        }
        found_.error("{} has no setting {:?}{}", owner, key, suggestion(key, names));
      } else if (known->refused) {
        found_.require(asks_for_nothing(*value), "{} is not supported", key);
      } else if (known->shape == field_shape::scalar) {
        read_scalars(*value, into, *known);
      } else {
        read_objects(*value, into, *known);
      }
    }
  }

 private:
  void read_scalars(const Value& given, Message& into, const field& place) {
    if (!place.descriptor->is_repeated()) return read_scalar(given, into, place, place.name);
    const auto& items = given.list_value().values();
    if (!given.has_list_value() ||
        !std::ranges::all_of(items, [](const Value& item) { return text_of(item).has_value(); })) {
      return found_.error("{} must be a list of strings", place.name);
    }
    into.GetReflection()->ClearField(&into, place.descriptor);
    for (const Value& item : items) {
      into.GetReflection()->AddString(&into, place.descriptor, *text_of(item));
    }
  }

  void read_scalar(const Value& given, Message& into, const field& place, std::string_view name) {
    const auto& reflection = *into.GetReflection();
    const FieldDescriptor* described = place.descriptor;
    const auto text = text_of(given);
    if (described->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
      if (text) return reflection.SetString(&into, described, *text);
      return found_.error("{} must be a string", name);
    }
    if (text && !interpolated_ && awaits_node(*text)) return;
    const std::string word = text.value_or("");
    if (described->cpp_type() == FieldDescriptor::CPPTYPE_BOOL) {
      found_.require(is_one_of(word, "true false 1 0"), "{} must be true or false", name);
      reflection.SetBool(&into, described, is_one_of(word, "true 1"));
    } else if (place.is_duration) {
      const auto length = parse_duration(word);
      if (!length) return found_.error(R"({} must be a duration such as "5m")", name);
      found_.require_duration(name, length->count());
      reflection.SetInt64(&into, described, length->count());
    } else if (const auto number = parse_integer<std::int64_t>(word)) {
      reflection.SetInt64(&into, described, *number);
    } else {
      found_.error("{} must be a whole number", name);
    }
  }

  void read_objects(const Value& given, Message& into, const field& place) {
    std::vector<const Struct*> objects;
    if (!gather_objects(given, objects)) return found_.error("{} must be a block", place.name);
    const findings::within block(found_, place.name);
    const auto& reflection = *into.GetReflection();
    for (const Struct* object : objects) {
      if (place.shape == field_shape::text_map) {
        for (const auto& [key, value] : sorted(*object)) {
          Message& entry = *reflection.AddMessage(&into, place.descriptor);
          const auto& parts = schema_of(*entry.GetDescriptor()).fields;
          entry.GetReflection()->SetString(&entry, parts[0].descriptor, std::string(key));
          read_scalar(*value, entry, parts[1], key);
        }
      } else {
        read_block(*object,
                   place.descriptor->is_repeated()
                       ? *reflection.AddMessage(&into, place.descriptor)
                       : *reflection.MutableMessage(&into, place.descriptor),
                   "it");
      }
    }
  }

  findings& found_;
  bool interpolated_;
};

}  // namespace

void decode_config(const Struct& given, Message& into, std::string_view owner, findings& found) {
  config_decoder(found, false).read_block(given, into, owner);
}

result<> decode_config(const Struct& given, Message& into, std::string_view owner) {
  findings found;
  config_decoder(found, true).read_block(given, into, owner);
  return found.outcome().map([](const auto&) {});
}

}  // namespace troupe::spec
