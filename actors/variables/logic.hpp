// One actor writes variables and root keys, so that no key can go while something is sealed with
// it.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "actors/keyring/safe.hpp"
#include "actors/runtime/decision.hpp"
#include "actors/variables/commands.hpp"
#include "state/base/entropy.hpp"
#include "state/store/snapshot.hpp"

namespace troupe::variables {

// Variables stay in the store. Only what the store may not show yet is kept here.
struct registry {
  struct unapplied {
    state::shared<pb::Variable> value;  // Null if it was purged.
    std::uint64_t index = 0;
  };
  std::map<name, unapplied> recent;
  std::deque<std::pair<std::uint64_t, name>> recent_order;

  // Renewals are not stored, so a new actor gives each lock its whole TTL.
  std::map<name, instant> lock_ends;
  std::set<std::pair<instant, name>> lock_order;

  std::map<std::string, state::shared<pb::RootKey>> keys;
  state::shared<pb::RootKey> active;
  std::string rekey_from;  // Where the scan for variables of rekeying keys goes on.
  // It waits until the store shows this index. Unset while that is the step in hand.
  std::optional<std::uint64_t> rekey_after = 0;
  instant collect_at;
  instant rotate_not_before;  // After a failure.
};

struct situation {
  const state::snapshot& stored;
  keyring::safe& safe;
  entropy& random;
  instant now;
  duration rotation_threshold;
  duration gc_threshold;
};

// The store must show all that has been appended.
registry load(const situation& around);

// Does what is due, after carrying out the command if there is one.
runtime::step decide(registry& self, const command* order, const situation& around);

// Tells it the index that a step's change was given.
void appended(registry& self, const state::change& made);

}  // namespace troupe::variables
