// One actor writes namespaces, policies, roles and tokens, so that what one names of another holds
// when it is written.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "actors/access/commands.hpp"
#include "actors/leader/settings.hpp"
#include "actors/runtime/decision.hpp"
#include "state/base/entropy.hpp"

namespace troupe::access {

template <class Record>
using table = std::map<std::string, state::shared<Record>>;

struct registry {
  table<pb::Namespace> namespaces;
  table<pb::AclPolicy> policies;
  table<pb::AclRole> roles;
  table<pb::AclToken> tokens;
  state::shared<pb::AclBootstrap> bootstrapped;
  // The tokens that this region collects, by when they expire.
  std::set<std::pair<instant, std::string>> expiries;
  instant last_forced;  // Those that had expired by then do not wait for their threshold.
};

struct situation {
  const leader::settings& config;
  instant now;
  entropy& random;
  // Lets nothing more into a namespace, or says what is in it.
  std::function<result<>(const std::string& name)> vacate;
};

// Takes a registry with its stored records, and writes the default namespace if there is none.
runtime::step establish(registry& self, const situation& around);

// Does what is due, after carrying out the command if there is one.
runtime::step decide(registry& self, const command* order, const situation& around);

// A record's key in its table.
template <class Record>
const std::string& key_of(const Record& record) {
  if constexpr (requires { record.id(); }) {
    return record.id();
  } else {
    return record.name();
  }
}

}  // namespace troupe::access
