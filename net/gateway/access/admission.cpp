#include "net/gateway/access/admission.hpp"

#include "net/gateway/access/bearer.hpp"
#include "net/gateway/workloads.hpp"

namespace troupe::gateway {

void bind_rules(route_table& /*routes*/) {}

void admit(call& asked, std::function<void(call&)> then) {
  asked.who = std::make_shared<bearer>(
      bearer{.is = bearer::kind::unchecked, .rights = acl::rights::management()});
  check_workload_route(asked, *asked.chosen);
  if (asked.chosen->admits_workloads) admit_workload(asked);
  then(asked);
}

void check_still_admitted(const call& asked, const state::snapshot& records) {
  check_workload_lives(asked, records);
}

std::string visibility_key(const call& /*asked*/) { return {}; }

}  // namespace troupe::gateway
