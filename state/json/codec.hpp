// Nomad's JSON for any message of the schema. state/schema/options.proto gives the rules.
#pragma once

#include <google/protobuf/message.h>
#include <functional>
#include <string>
#include <string_view>

#include "state/base/result.hpp"

namespace troupe::json {

// Always valid JSON: text that is not UTF-8 is mended, and numbers are finite. Map keys are sorted.
std::string encode(const google::protobuf::Message& message);
void append(std::string& out, const google::protobuf::Message& message);
// The same from serialized bytes, with no message built. Fields that `type` lacks are skipped.
void append(std::string& out, const google::protobuf::Descriptor& type, std::string_view bytes);
void append_string(std::string& out, std::string_view text);

enum class unknown_keys {
  ignore,
  refuse,  // Unless their value is null, false, 0 or empty, and so asks for nothing.
};

// Keys match in any letter case, and null is unset. An error names the path, line and column.
result<> decode(std::string_view text, google::protobuf::Message& into,
                unknown_keys unknown = unknown_keys::ignore);

// For a top-level array: `add` returns the message that takes the next element.
result<> decode_list(std::string_view text, const std::function<google::protobuf::Message*()>& add,
                     unknown_keys unknown = unknown_keys::ignore);

// Lays valid JSON out with four spaces to a level.
result<std::string> pretty(std::string_view text);

const std::string& name_of(const google::protobuf::FieldDescriptor& field);
const std::string& text_of(const google::protobuf::EnumValueDescriptor& value);

// Such as "running" for pb::CLIENT_RUNNING.
template <class Enum>
  requires google::protobuf::is_proto_enum<Enum>::value
const std::string& text_of(Enum value) {
  return text_of(*google::protobuf::GetEnumDescriptor<Enum>()->FindValueByNumber(value));
}

}  // namespace troupe::json
