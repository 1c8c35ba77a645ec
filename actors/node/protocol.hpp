#pragma once

#include <string>
#include <variant>

#include "actors/node/commands.hpp"
#include "actors/runtime/news.hpp"
#include "state/schema/session.pb.h"

namespace troupe::node {

// A client describes itself.
struct hello {
  pb::Node described;
  runtime::reply<runtime::receipt> reply;
};

struct heartbeat {
  bool ready = false;
  runtime::reply<pb::Welcome> reply;  // An error means that the client must say hello again.
};

// An allocation has started from the store, and may have missed a notice.
struct notice_wanted {
  std::string allocation_id;
};

struct collect {
  runtime::reply<runtime::receipt> reply;
};

// The news holds the placements on it, and their observations once finished.
using message = std::variant<runtime::news, command, hello, heartbeat, notice_wanted, collect>;

}  // namespace troupe::node
