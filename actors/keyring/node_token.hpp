// What a node sends as its token when it asks the servers for something: "node:ID:SECRET", and
// then ":ALLOCATION:TASK" if it asks with the rights of one of its tasks.
#pragma once

#include <fmt/format.h>
#include <string>
#include <string_view>

#include "state/schema/records.pb.h"

namespace troupe::keyring {

inline constexpr std::string_view node_token_mark = "node:";

inline std::string node_token(const pb::Node& node) {
  return fmt::format("{}{}:{}", node_token_mark, node.id(), node.secret_id());
}

inline std::string node_token(const pb::Node& node, std::string_view allocation_id,
                              std::string_view task) {
  return fmt::format("{}:{}:{}", node_token(node), allocation_id, task);
}

}  // namespace troupe::keyring
