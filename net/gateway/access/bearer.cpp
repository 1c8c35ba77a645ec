#include "net/gateway/access/bearer.hpp"

#include <array>

#include "net/gateway/call.hpp"

namespace troupe::gateway {
namespace {

namespace can = acl::can;

// The task's own variable, its group's, its job's, and nomad/jobs.
bool is_own(const pb::PolicyWorkload& task, std::string_view path) {
  std::string own = "nomad/jobs";
  for (const auto* part : {&task.job_id(), &task.group(), &task.task()}) {
    if (path == own) return true;
    // A slash in a name would let it pass for another job's group or task.
    if (part->find('/') != std::string::npos) return false;
    own.append(1, '/').append(*part);
  }
  return path == own;
}

}  // namespace

bool bearer::may_read_services(std::string_view space) const {
  return may(can::read_job, space) ||
         (is == kind::workload && space == task.namespace_() && !rights.denies_namespace(space));
}

bool bearer::may_use_variable(acl::capabilities wanted, std::string_view space,
                              std::string_view path) const {
  if (is_management() || rights.allows_variable(wanted, space, path)) return true;
  return is == kind::workload && (wanted & (can::read | can::list)) != 0 &&
         space == task.namespace_() && is_own(task, path) && !rights.denies_variable(space, path);
}

bool bearer::may_see_scaling(acl::capabilities wanted, std::string_view space) const {
  return may(wanted, space) || (may(can::list_jobs, space) && may(can::read_job, space));
}

void bearer::deny(std::string_view lacked) const {
  // As `kind` has them.
  constexpr std::array<std::string_view, 5> callers{"the request", "a request with no token",
                                                    "the token", "the task's identity", "a node"};
  refuse(fault::forbidden, "Permission denied: {} lacks {}",
         callers.at(static_cast<std::size_t>(is)), lacked);
}

void bearer::demand(acl::subject about, acl::capabilities wanted, std::string_view name) const {
  if (rights.allows(about, wanted, name)) return;
  // As `subject` has them.
  constexpr std::array<std::string_view, acl::subject_count> blocks{
      "namespace", "path",     "node_pool", "host_volume", "node",
      "agent",     "operator", "plugin",    "quota"};
  const auto block = blocks.at(static_cast<std::size_t>(about));
  const auto names = acl::names_of(about, wanted);
  deny(name.empty() ? fmt::format("{}:{}", block, names)
                    : fmt::format("{} for {} {:?}", names, block, name));
}

void bearer::demand_variable(acl::capabilities wanted, std::string_view space,
                             std::string_view path) const {
  if (may_use_variable(wanted, space, path)) return;
  deny(fmt::format("{} for the variable {:?} in namespace {:?}",
                   acl::names_of(acl::subject::variable, wanted), path, space));
}

}  // namespace troupe::gateway
