#pragma once

#include <google/protobuf/message.h>
#include <string_view>

#include "state/base/result.hpp"

namespace troupe::spec {

// Reads a file of HCL, with no variables, into any message by its schema. With a `block`, the file
// must hold exactly one block of that type, and that block fills the message:
//   read_hcl("pool.hcl", text, pool, "node_pool")
result<> read_hcl(std::string_view file_name, std::string_view text,
                  google::protobuf::Message& into, std::string_view block = {});

}  // namespace troupe::spec
