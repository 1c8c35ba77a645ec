// The schema's field options, read once for each type.
#pragma once

#include <google/protobuf/message.h>
#include <string>
#include <string_view>
#include <vector>

#include "state/schema/options.pb.h"

namespace troupe::spec {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

enum class field_shape {
  scalar,     // Or a list of them.
  text_map,   // map<string, string>
  free_form,  // google.protobuf.Struct
  block,      // A message, or a list of them.
  block_map,  // Messages by their labels.
};

struct field {
  const FieldDescriptor* descriptor = nullptr;
  std::string_view name;  // In HCL; the field's own if HCL cannot set it.
  field_shape shape = field_shape::scalar;
  pb::Impact impact = pb::IMPACT_INHERITED;
  bool settable = false;  // By an HCL attribute or block.
  bool is_duration = false;
  bool refused = false;
};

struct message_schema {
  std::vector<field> fields;  // In the descriptor's order.
  const FieldDescriptor* label = nullptr;
};

const message_schema& schema_of(const Descriptor& type);

// Of a singular field if `index` is negative. Numbers, booleans and enums are spelt as in JSON.
std::string scalar_text(const Message& message, const FieldDescriptor& scalar, int index = -1);

// Whether everything in it is unset, false, 0 or empty.
bool asks_nothing(const Message& message);

// Names each `refused` field that asks for something, such as `group "a": task "b": csi_plugin`.
// Those that ask for nothing are cleared.
std::vector<std::string> take_refused(Message& message);

}  // namespace troupe::spec
