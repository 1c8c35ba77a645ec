// What may be asked of the writer of namespaces, ACL policies, roles and tokens.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "actors/runtime/reply.hpp"
#include "state/records.hpp"
#include "state/schema/access.pb.h"

namespace troupe::access {

struct put_namespace {
  pb::Namespace wanted;
};
struct delete_namespace {
  std::string name;
};

// The caller has checked its rules.
struct put_policy {
  pb::AclPolicy wanted;
};
struct delete_policy {
  std::string name;
};

// Each of these two creates one if it has no ID.
struct put_role {
  pb::AclRole wanted;
};
struct put_token {
  pb::AclToken wanted;
};
struct delete_role {
  std::string id;
};
struct delete_token {
  std::string id;
};

struct bootstrap {
  std::string secret;             // Empty for a random one.
  std::uint64_t reset_index = 0;  // The last bootstrap's index allows another.
};

// Makes this region's records those of the authoritative region. Local tokens stay.
struct mirror {
  std::vector<pb::Namespace> namespaces;
  std::vector<pb::AclPolicy> policies;
  std::vector<pb::AclRole> roles;
  std::vector<pb::AclToken> global_tokens;
};

// Deletes the tokens that have expired, without waiting for their threshold.
struct collect {};

// Answered once what every cluster starts with is stored.
struct ping {};

struct outcome {
  state::shared<pb::AclRole> role;
  state::shared<pb::AclToken> token;
  bool unfinished = false;        // The mirror was too much for one change: send it again.
  std::vector<std::string> kept;  // Why the mirror left each namespace that it would delete.
  std::uint64_t index = 0;
};

struct command {
  std::variant<put_namespace, delete_namespace, put_policy, delete_policy, put_role, delete_role,
               put_token, delete_token, bootstrap, mirror, collect, ping>
      action;
  runtime::reply<outcome> reply;
};

}  // namespace troupe::access
