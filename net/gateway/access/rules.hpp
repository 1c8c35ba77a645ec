// Who may call each route.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "net/gateway/access/bearer.hpp"
#include "net/gateway/routes.hpp"

namespace troupe::gateway {

struct petition {
  const call& asked;
  const bearer& who;
  const state::snapshot* records;  // Null on an agent that has no store.
  acl::capabilities wanted;        // Any one of them.
};

struct access_rule {
  enum class manner : std::uint8_t {
    usual,
    lasting,   // Its reply may go on for good, so it is checked again from time to time.
    open,      // The token is not even looked at.
    optional,  // A useless token counts as one with no rights.
  };

  std::string_view verbs;  // Separated by spaces, as the patterns are.
  std::string_view patterns;
  void (*check)(const petition&) = nullptr;  // Refuses. With none, any bearer will do.
  acl::capabilities wanted = 0;
  manner how = manner::usual;
};

// Null if there is none.
const access_rule* rule_for(const route& chosen);

// What a rule asks of a caller, in words that follow "Needs". Empty if its check has none.
std::string needs_of(const access_rule& rule);

// Whether the bearer may see the events of a topic that have this namespace and key.
bool may_see_event(const bearer& who, std::string_view topic, std::string_view space,
                   std::string_view key);

// Refuses unless the bearer may mount each of the job's host volumes.
void demand_volumes(const bearer& who, const pb::Job& job);

}  // namespace troupe::gateway
