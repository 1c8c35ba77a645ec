#include "state/json/builder.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/time/time.h>
#include <fmt/format.h>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "state/base/utf8.hpp"

namespace troupe::json {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

// An object of free-form JSON is three levels of Protobuf, which parses no more than 100.
constexpr std::size_t max_depth = 30;
constexpr std::size_t max_quoted = 80;

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), value);
  if (problem != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

template <class Number>
std::optional<Number> to_number(const item& met) {
  if (met.is != item::kind::number) return std::nullopt;
  if (const auto exact = parse_number<Number>(met.text)) return exact;
  // Some programs write whole numbers as 5.0 or 1e9.
  const auto real = parse_number<double>(met.text);
  if (!real || *real != std::trunc(*real) || std::abs(*real) >= 0x1p53) return std::nullopt;
  return parse_number<Number>(std::to_string(static_cast<std::int64_t>(*real)));
}

std::optional<bool> to_bool(const item& met) {
  if (met.is != item::kind::boolean) return std::nullopt;
  return met.text == "true";
}

std::optional<std::string> to_text(const item& met) {
  if (met.is != item::kind::string) return std::nullopt;
  return std::string(met.text);
}

std::optional<std::string> to_bytes(const item& met) {
  const auto text = to_text(met);
  std::string bytes;
  if (!text || !absl::Base64Unescape(*text, &bytes)) return std::nullopt;
  return bytes;
}

std::optional<std::int64_t> to_date(const item& met) {
  const auto text = to_text(met);
  absl::Time time;
  if (!text || !absl::ParseTime(absl::RFC3339_full, *text, &time, nullptr)) return std::nullopt;
  if (time == absl::UniversalEpoch()) return 0;
  const std::int64_t nanos = absl::ToUnixNanos(time);
  if (absl::AbsDuration(absl::FromUnixNanos(nanos) - time) >= absl::Nanoseconds(1)) return {};
  return nanos;
}

std::optional<int> to_enum(const google::protobuf::EnumDescriptor& type, const item& met) {
  for (int i = 0; met.is == item::kind::string && i < type.value_count(); ++i) {
    if (text_of(*type.value(i)) == met.text) return type.value(i)->number();
  }
  return std::nullopt;
}

template <class Number>
std::string describe_range() {
  return fmt::format("a whole number from {} to {}", std::numeric_limits<Number>::min(),
                     std::numeric_limits<Number>::max());
}

std::string describe(const field_plan& field) {
  if (field.date) return "a date between 1678 and 2261, such as \"2006-01-02T15:04:05Z\"";
  switch (field.descriptor->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return describe_range<std::int32_t>();
    case FieldDescriptor::CPPTYPE_INT64:
      return describe_range<std::int64_t>();
    case FieldDescriptor::CPPTYPE_UINT32:
      return describe_range<std::uint32_t>();
    case FieldDescriptor::CPPTYPE_UINT64:
      return describe_range<std::uint64_t>();
    case FieldDescriptor::CPPTYPE_BOOL:
      return "true or false";
    case FieldDescriptor::CPPTYPE_STRING:
      return field.type == FieldDescriptor::TYPE_BYTES ? "a string of base64" : "a string";
    case FieldDescriptor::CPPTYPE_ENUM: {
      std::vector<std::string_view> texts;
      texts.reserve(field.texts.size());
      for (const auto& [number, text] : field.texts) texts.emplace_back(text);
      return fmt::format("one of {}", fmt::join(texts, ", "));
    }
    default:
      return "a number";
  }
}

std::string shorten(std::string_view text) {
  return mend_utf8(text.substr(0, max_quoted)) + (text.size() > max_quoted ? "..." : "");
}

std::string describe(const item& met) {
  if (met.is == item::kind::object) return "an object";
  if (met.is == item::kind::list) return "a list";
  if (met.is != item::kind::string) return shorten(met.text);
  std::string quoted;
  append_string(quoted, shorten(met.text));
  return quoted;
}

template <class Value>
using setter = void (Reflection::*)(Message*, const FieldDescriptor*, Value) const;

template <class Value>
bool assign(Message& record, const field_plan& field, std::optional<Value> value, setter<Value> set,
            setter<Value> add) {
  if (!value) return false;
  (record.GetReflection()->*(field.list ? add : set))(&record, field.descriptor, std::move(*value));
  return true;
}

bool assign_scalar(Message& record, const field_plan& field, const item& met) {
  switch (field.descriptor->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return assign(record, field, to_number<std::int32_t>(met), &Reflection::SetInt32,
                    &Reflection::AddInt32);
    case FieldDescriptor::CPPTYPE_INT64:
      return assign(record, field, field.date ? to_date(met) : to_number<std::int64_t>(met),
                    &Reflection::SetInt64, &Reflection::AddInt64);
    case FieldDescriptor::CPPTYPE_UINT32:
      return assign(record, field, to_number<std::uint32_t>(met), &Reflection::SetUInt32,
                    &Reflection::AddUInt32);
    case FieldDescriptor::CPPTYPE_UINT64:
      return assign(record, field, to_number<std::uint64_t>(met), &Reflection::SetUInt64,
                    &Reflection::AddUInt64);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return assign(record, field, to_number<double>(met), &Reflection::SetDouble,
                    &Reflection::AddDouble);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return assign(record, field, to_number<float>(met), &Reflection::SetFloat,
                    &Reflection::AddFloat);
    case FieldDescriptor::CPPTYPE_BOOL:
      return assign(record, field, to_bool(met), &Reflection::SetBool, &Reflection::AddBool);
    case FieldDescriptor::CPPTYPE_ENUM:
      return assign(record, field, to_enum(*field.descriptor->enum_type(), met),
                    &Reflection::SetEnumValue, &Reflection::AddEnumValue);
    default:
      return assign(record, field,
                    field.type == FieldDescriptor::TYPE_BYTES ? to_bytes(met) : to_text(met),
                    &Reflection::SetString, &Reflection::AddString);
  }
}

bool asks_for_something(const item& met) {
  return (met.is == item::kind::string && !met.text.empty()) || to_bool(met).value_or(false) ||
         (met.is == item::kind::number && to_number<double>(met) != 0.0);
}

// Null means unset, except where any JSON may stand.
bool means_unset(const field_plan& field, const item& met) {
  return met.is == item::kind::null &&
         (field.message == nullptr || field.message->form != shape::any_value);
}

}  // namespace

builder::builder(source next, bool many, unknown_keys unknown)
    : next_(std::move(next)), many_(many), unknown_(unknown) {
  frames_.reserve(max_depth);  // So that a reference to a frame outlasts opening the next.
}

bool builder::take(const item& met) {
  if (!frames_.empty()) ++frames_.back().count;
  if (!is_utf8(met.text)) return refuse("the text is not UTF-8");
  if (frames_.empty()) {
    if (!many_) return take_root(met);
    if (met.is == item::kind::list) return open({.is = frame::kind::roots});
    return met.is == item::kind::null || expect("a list", met);
  }
  const frame& top = frames_.back();
  const bool is_element = top.is != frame::kind::record && top.is != frame::kind::unknown;
  if (is_element && ++made_.elements > most_.elements) {
    return refuse(fmt::format("more than {} elements of lists and maps in all", most_.elements));
  }
  switch (top.is) {
    case frame::kind::roots:
      return take_root(met);
    case frame::kind::record:
      return top.field != nullptr ? take_member(*top.message, *top.field, met) : take_unknown(met);
    case frame::kind::list:
      return means_unset(*top.field, met) || fill_field(*top.message, *top.field, met);
    case frame::kind::map:
      return take_entry(top, met);
    case frame::kind::any_object:
      return fill_any(
          (*dynamic_cast<google::protobuf::Struct&>(*top.message).mutable_fields())[top.key], met);
    case frame::kind::any_list:
      return fill_any(*dynamic_cast<google::protobuf::ListValue&>(*top.message).add_values(), met);
    default:
      return take_unknown(met);
  }
}

bool builder::take_key(std::string_view key) {
  frame& top = frames_.back();
  top.key = key;
  if (!is_utf8(key)) return refuse("the key is not UTF-8");
  if (top.is == frame::kind::record) {
    const auto found = top.plan->by_lowercase_name.find(absl::AsciiStrToLower(top.key));
    top.field = found == top.plan->by_lowercase_name.end() ? nullptr : found->second;
  }
  return true;
}

bool builder::close() {
  frames_.pop_back();
  return true;
}

bool builder::take_root(const item& met) {
  if (met.is == item::kind::null) return true;
  Message& into = *next_();
  return fill_message(into, plan_of(*into.GetDescriptor()), met);
}

bool builder::take_member(Message& record, const field_plan& field, const item& met) {
  if (!field.list && !field.map) return means_unset(field, met) || fill_field(record, field, met);
  if (met.is == item::kind::null) return true;
  if (field.list && met.is != item::kind::list) return expect("a list", met);
  if (field.map && met.is != item::kind::object) return expect("an object", met);
  record.GetReflection()->ClearField(&record, field.descriptor);
  return open({.is = field.map ? frame::kind::map : frame::kind::list,
               .message = &record,
               .field = &field});
}

bool builder::take_entry(const frame& map, const item& met) {
  const field_plan& key = map.field->message->fields.front();
  const field_plan& value = map.field->message->fields.back();
  if (means_unset(value, met)) return true;
  Message& entry = *map.message->GetReflection()->AddMessage(map.message, map.field->descriptor);
  const bool textual = key.type == FieldDescriptor::TYPE_STRING;
  return fill_scalar(entry, key, {textual ? item::kind::string : item::kind::number, map.key}) &&
         fill_field(entry, value, met);
}

bool builder::take_unknown(const item& met) {
  if (met.is == item::kind::object || met.is == item::kind::list) {
    return open({.is = frame::kind::unknown});
  }
  const frame& top = frames_.back();
  const bool is_derived =
      top.is == frame::kind::record &&
      top.message->GetDescriptor()->IsReservedName(absl::AsciiStrToLower(top.key));
  return unknown_ == unknown_keys::ignore || !asks_for_something(met) || is_derived ||
         refuse("unknown or unsupported field");
}

bool builder::fill_field(Message& record, const field_plan& field, const item& met) {
  if (field.message == nullptr) return fill_scalar(record, field, met);
  const Reflection& access = *record.GetReflection();
  return fill_message(field.list ? *access.AddMessage(&record, field.descriptor)
                                 : *access.MutableMessage(&record, field.descriptor),
                      *field.message, met);
}

bool builder::fill_scalar(Message& record, const field_plan& field, const item& met) {
  return assign_scalar(record, field, met) || expect(describe(field), met);
}

bool builder::fill_message(Message& into, const message_plan& plan, const item& met) {
  if (plan.form == shape::any_value) {
    return fill_any(dynamic_cast<google::protobuf::Value&>(into), met);
  }
  if (plan.form == shape::any_list) {
    if (met.is != item::kind::list) return expect("a list", met);
    return open({.is = frame::kind::any_list, .message = &into});
  }
  if (met.is != item::kind::object) return expect("an object", met);
  return open({.is = plan.form == shape::record ? frame::kind::record : frame::kind::any_object,
               .message = &into,
               .plan = &plan});
}

bool builder::fill_any(google::protobuf::Value& into, const item& met) {
  switch (met.is) {
    case item::kind::object:
      return open({.is = frame::kind::any_object, .message = into.mutable_struct_value()});
    case item::kind::list:
      return open({.is = frame::kind::any_list, .message = into.mutable_list_value()});
    case item::kind::number:
      if (const auto number = to_number<double>(met)) {
        into.set_number_value(*number);
        return true;
      }
      return expect("a number that fits 64 bits", met);
    case item::kind::string:
      into.set_string_value(std::string(met.text));
      return true;
    case item::kind::boolean:
      into.set_bool_value(met.text == "true");
      return true;
    default:
      into.set_null_value(google::protobuf::NULL_VALUE);
      return true;
  }
}

bool builder::open(frame opened) {
  if (frames_.size() == max_depth) {
    return refuse(fmt::format("nested more than {} levels deep", max_depth));
  }
  const bool is_object = opened.is == frame::kind::record || opened.is == frame::kind::any_object;
  if (is_object && ++made_.objects > most_.objects) {
    return refuse(fmt::format("more than {} objects in all", most_.objects));
  }
  frames_.push_back(std::move(opened));
  return true;
}

bool builder::expect(std::string_view wanted, const item& met) {
  return refuse(fmt::format("expected {}, found {}", wanted, describe(met)));
}

bool builder::refuse(std::string_view why) {
  std::string path;
  for (const frame& each : frames_) {
    if (each.is == frame::kind::unknown) break;
    if (each.is == frame::kind::roots || each.is == frame::kind::list ||
        each.is == frame::kind::any_list) {
      path += fmt::format("[{}]", each.count - 1);
    } else {
      path += (path.empty() ? "" : ".") + shorten(each.key);
    }
  }
  problem_ = path.empty() ? std::string(why) : fmt::format("{}: {}", path, why);
  return false;
}

}  // namespace troupe::json
