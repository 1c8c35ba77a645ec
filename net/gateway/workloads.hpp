// Requests that carry a task's identity, which lets it read its own variables and its namespace's
// services, and nothing else.
#pragma once

#include <string>
#include <string_view>

#include "net/gateway/routes.hpp"

namespace troupe::gateway {

struct workload_bearer {
  std::string allocation_id;
  std::string job_id;
  std::string group;
  std::string task;
  std::int64_t expires = 0;  // Unix seconds; 0 for never.

  // The task's own variable, its group's, its job's, and nomad/jobs.
  [[nodiscard]] bool may_read(std::string_view path) const;
};

// On any agent: refuses an identity on a route that admits none.
void check_workload_route(const call& asked, const route& chosen);
// On the server that answers: verifies an identity if there is one, and sets the call's `workload`.
void admit_workload(call& asked);
// A blocking query may outlast its identity, so each look asks again.
void check_workload_lives(const call& asked, const state::snapshot& records);

}  // namespace troupe::gateway
