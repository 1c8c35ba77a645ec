// Decoding only some of a record, which costs a small part of decoding it all.
#pragma once

#include <google/protobuf/message.h>
#include <map>
#include <string_view>

namespace troupe::state {

// Some of a message's fields, by number. Of a field that is not `whole`, which must be a message,
// there is only what `parts` names, and whether and how often it is there.
struct excerpt {
  bool whole = false;
  std::map<int, excerpt> parts;
};

// Throws if the bytes are damaged.
void parse_excerpt(std::string_view bytes, const excerpt& wanted, google::protobuf::Message& into);

}  // namespace troupe::state
