// Who has made a request. A handler finds it in the call's `who`, which is never null there.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "spec/acl/policy.hpp"
#include "state/base/time.hpp"
#include "state/records.hpp"
#include "state/schema/access.pb.h"

namespace troupe::gateway {

struct bearer {
  enum class kind : std::uint8_t {
    unchecked,  // ACLs are off, so it has a management token's rights.
    anonymous,  // It gave no token, or a useless one to a route that is open to all.
    token,
    workload,
    node,
  };

  kind is = kind::anonymous;
  std::string id;    // A token's accessor, a workload's allocation or a node's ID.
  std::string name;  // A token's or a node's, or a workload's "JOB/GROUP/TASK".
  std::set<std::string, std::less<>> policies;  // Also those of its roles. Some may not exist.
  acl::rights rights;
  std::optional<instant> expires;

  state::shared<pb::AclToken> token;  // For a token, on the server that looked it up.
  pb::PolicyWorkload task;            // For a workload.

  [[nodiscard]] bool is_management() const { return rights.is_management(); }
  // Any one of `wanted`, in a namespace.
  [[nodiscard]] bool may(acl::capabilities wanted, std::string_view space) const {
    return rights.allows(acl::subject::space, wanted, space);
  }
  // A workload may always read its own, unless a policy denies that.
  [[nodiscard]] bool may_use_variable(acl::capabilities wanted, std::string_view space,
                                      std::string_view path) const;
};

}  // namespace troupe::gateway
