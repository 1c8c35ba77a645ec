// What the codec needs to know of a message type, worked out once.
#pragma once

#include <google/protobuf/descriptor.h>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

namespace troupe::json {

struct message_plan;

struct field_plan {
  const google::protobuf::FieldDescriptor* descriptor = nullptr;
  google::protobuf::FieldDescriptor::Type type{};
  std::uint32_t wire_type = 0;
  bool list = false;
  bool map = false;
  bool date = false;
  std::string name;
  std::string key;     // Such as `"Name":`.
  std::string zero;    // The JSON of its type's zero value.
  std::string absent;  // Its key, value and comma when it is not on the wire; empty to leave out.
  const message_plan* message = nullptr;  // For a map, the entry.
  std::map<int, std::string> texts;       // An enum's values, as JSON.
};

// Protobuf's three types that stand for any JSON are not shown field by field.
enum class shape { record, any_object, any_list, any_value };

struct message_plan {
  shape form = shape::record;
  std::vector<field_plan> fields;  // By number, without the internal ones.
  std::vector<int> by_number;      // Positions in `fields`, or -1.
  std::unordered_map<std::string, const field_plan*> by_lowercase_name;
  std::vector<std::string> names;  // Of all fields, in the descriptor's order.
};

// Safe from any thread. The descriptor must live as long as the program.
const message_plan& plan_of(const google::protobuf::Descriptor& type);

}  // namespace troupe::json
