// A task's or a plugin's free-form `config`, read into a message of its driver's schema.
#pragma once

#include <google/protobuf/struct.pb.h>

#include "spec/schema/findings.hpp"

namespace troupe::spec {

// Fields are strings, lists of strings, bool, int64, maps of those, and messages.
// Honours the options hcl, duration and refused. Numbers and booleans may be quoted, a block may be
// written as an object, and repeated blocks of one kind merge unless the field is a list. A number
// or boolean that still holds "${" is left unset. `owner` is what errors call the whole: "docker".
void decode_config(const google::protobuf::Struct& given, google::protobuf::Message& into,
                   std::string_view owner, findings& found);

// For a config that has been interpolated, in which "${" excuses nothing.
result<> decode_config(const google::protobuf::Struct& given, google::protobuf::Message& into,
                       std::string_view owner);

// Whether only the node that runs the task can tell what the text will be.
inline bool awaits_node(std::string_view text) { return text.find("${") != std::string_view::npos; }

}  // namespace troupe::spec
