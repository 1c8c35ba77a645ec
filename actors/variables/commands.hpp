// What the API may ask of the writer of variables and root keys.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "actors/keyring/cipher.hpp"
#include "actors/keyring/secrets.pb.h"
#include "actors/runtime/reply.hpp"
#include "state/records.hpp"

namespace troupe::variables {

// A namespace and a path.
using name = state::job_key;

// A check_index of 0 asks that there be no such variable.
struct put {
  name where;
  pb::VariableItems items;
  std::optional<std::uint64_t> check_index;
  std::string lock_id;  // Needed while it is locked.
};
struct purge {
  name where;
  std::optional<std::uint64_t> check_index;
};

// Creates the variable if need be. With no items, those that it has are kept.
struct acquire {
  name where;
  pb::VariableItems items;
  pb::VariableLock lock;  // With the holder's ID, acquiring again changes nothing.
};
struct renew {
  name where;
  std::string lock_id;
};
struct release {
  name where;
  std::string lock_id;
};

// Makes the first key if there is none, and has the active one sign with `signer` if it cannot yet.
struct prepare_key {
  std::optional<keyring::rsa_key> signer;
};
struct rotate_key {
  bool full = false;  // Also encrypts every variable again.
};
struct remove_key {
  std::string id;
  bool force = false;  // Even if live allocations' identities depend on it.
};

struct outcome {
  bool conflict = false;  // A check-and-set or a lock stood in the way, and nothing changed.
  state::shared<pb::Variable> variable;  // As it now is; null if there is none.
  state::shared<pb::RootKey> key;        // The active one, after a command on keys.
  std::uint64_t index = 0;
};

struct command {
  std::variant<put, purge, acquire, renew, release, prepare_key, rotate_key, remove_key> action;
  runtime::reply<outcome> reply;
};

}  // namespace troupe::variables
