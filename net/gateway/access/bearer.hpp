// Who has made a request. A handler finds it in the call's `who`, which is null only on a node that
// a server has called: that server has checked the request.
#pragma once

#include <cstdint>
#include <functional>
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
  std::string outlook;  // The same for two bearers only if they may see the same things.

  state::shared<pb::AclToken> token;  // For a token, on the server that looked it up.
  pb::PolicyWorkload task;            // For a workload.

  [[nodiscard]] bool is_management() const { return rights.is_management(); }
  // Any one of `wanted`, in a namespace.
  [[nodiscard]] bool may(acl::capabilities wanted, std::string_view space) const {
    return rights.allows(acl::subject::space, wanted, space);
  }
  // A workload may read its namespace's services and its own variables, unless a policy denies it.
  [[nodiscard]] bool may_read_services(std::string_view space) const;
  [[nodiscard]] bool may_use_variable(acl::capabilities wanted, std::string_view space,
                                      std::string_view path) const;
  // `wanted` is one of the capabilities for scaling policies.
  [[nodiscard]] bool may_see_scaling(acl::capabilities wanted, std::string_view space) const;

  // These refuse the request. `lacked` reads after "the token lacks".
  [[noreturn]] void deny(std::string_view lacked) const;
  void demand(acl::subject about, acl::capabilities wanted, std::string_view name = {}) const;
  void demand_variable(acl::capabilities wanted, std::string_view space,
                       std::string_view path) const;
};

// For listing::of_records: empty if no row can be hidden, so that none has to be parsed.
template <class Record>
std::function<bool(const Record&)> readable_by(const bearer& who) {
  if (who.is_management()) return {};
  return [&who](const Record& each) { return who.may(acl::can::read_job, each.namespace_()); };
}

}  // namespace troupe::gateway
