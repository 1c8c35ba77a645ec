#include "spec/job/admit.hpp"

#include <algorithm>
#include <set>

#include "spec/cron/schedule.hpp"
#include "spec/job/checks.hpp"
#include "spec/job/job_type.hpp"
#include "spec/job/services.hpp"
#include "spec/schema/fields.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

constexpr std::size_t max_id_bytes = 128;
constexpr std::size_t max_job_bytes = std::size_t{8} << 20U;

void check_identity(const pb::Job& job, findings& found) {
  found.require(!job.id().empty(), "the job has no ID");
  // The server makes a child's ID by adding to its parent's.
  const bool is_child = job.id().starts_with(job.parent_id() + "/periodic-") ||
                        job.id().starts_with(job.parent_id() + "/dispatch-");
  const std::size_t limit = is_child ? 2 * max_id_bytes : max_id_bytes;
  found.require(job.id().size() <= limit, "the job's ID is longer than {} bytes", limit);
  found.require(
      std::ranges::none_of(job.id(), [](char each) { return each == ' ' || is_control(each); }),
      "the job's ID {:?} holds a space or a control character", job.id());
  found.require(std::ranges::none_of(job.name(), is_control),
                "the job's name {:?} holds a control character", job.name());
  found.require(is_pool_name(job.namespace_()) && job.namespace_().find('_') == std::string::npos,
                "namespace {:?} must be at most 128 letters, digits and dashes", job.namespace_());
  found.require_one_of("type", job.type(), "service batch system sysbatch");
  found.require_between("priority", job.priority(), 1, 100);
  found.require(std::ranges::none_of(job.datacenters(), &std::string::empty),
                "datacenters holds an empty name");
  found.require(is_pool_name(job.node_pool()),
                "node_pool {:?} must be at most 128 letters, digits, dashes and underscores",
                job.node_pool());
}

void check_periodic(const pb::Job& job, findings& found) {
  const findings::within block(found, "periodic");
  const pb::PeriodicConfig& periodic = job.periodic();
  found.require(is_batch_work(job),
                "only batch and sysbatch jobs can have it, and the type is {:?}", job.type());
  found.require_one_of("SpecType", periodic.spec_type(), "cron");
  found.require(periodic.cron().empty() || periodic.crons().empty(), "set cron or crons, not both");
  found.require(!periodic.enabled() || !periodic.cron().empty() || !periodic.crons().empty(),
                "set cron or crons");
  if (const auto next = next_launch(periodic, instant()); !next) {
    found.error("{}", next.error().message);
  } else if (!*next && periodic.enabled()) {
    found.warn("no date matches its cron, so it launches only when forced");
  }
}

void check_parameterized(const pb::Job& job, findings& found) {
  const findings::within block(found, "parameterized");
  const pb::ParameterizedConfig& parameters = job.parameterized();
  found.require(is_batch_work(job),
                "only batch and sysbatch jobs can have it, and the type is {:?}", job.type());
  found.require_one_of("payload", parameters.payload(), "optional required forbidden");
  const std::set<std::string_view> required(parameters.meta_required().begin(),
                                            parameters.meta_required().end());
  for (const std::string& key : parameters.meta_optional()) {
    found.require(!required.contains(key), "{:?} is in both meta_required and meta_optional", key);
  }
}

void check_group(const pb::Job& job, const pb::TaskGroup& group, findings& found) {
  check_folder_name(group.name(), found);
  found.require_at_least("count", group.count(), 0);
  found.require(group.count() <= 1 || !runs_on_every_node(job),
                "count is {}, but a {} job runs once on each node, so it must be 1", group.count(),
                job.type());
  found.require_at_least("ephemeral_disk.size", group.ephemeral_disk().size(), 10);
  found.require_duration("shutdown_delay", group.shutdown_delay());
  check_environment("meta", group.meta(), found);
  check_rules(job, group, found);
  check_policies(job, group, found);
  check_networks(group, found);
  check_volumes(group, found);
  check_services(group, found);

  found.require(!group.tasks().empty(), "it has no task");
  found.require(std::ranges::count_if(group.tasks(), &pb::Task::leader) <= 1,
                "more than one task is the leader");
  std::set<std::string_view> names;
  for (const pb::Task& task : group.tasks()) {
    const findings::within block(found, "task", &task.name());
    found.require(names.insert(task.name()).second, "another task of the group has this name");
    check_rules(job, task, found);
    check_task(group, task, found);
    check_credentials(task, found);
  }
}

void check_groups(const pb::Job& job, findings& found) {
  found.require(!job.task_groups().empty(), "the job has no group");
  std::set<std::string_view> names;
  std::int64_t total = 0;
  for (const pb::TaskGroup& group : job.task_groups()) {
    const findings::within block(found, "group", &group.name());
    found.require(names.insert(group.name()).second, "another group has this name");
    check_group(job, group, found);
    total += group.count();
  }
  found.require(total <= max_job_count, "the groups' counts add up to {}, and the limit is {}",
                total, max_job_count);
}

}  // namespace

result<std::vector<std::string>> admit(pb::Job& job) {
  if (const result<> filled = canonicalize(job); !filled) return fail(filled);
  findings found;
  for (const std::string& name : take_refused(job)) found.error("{} is not supported", name);
  found.require(job.ByteSizeLong() <= max_job_bytes, "the job is larger than {} MiB",
                max_job_bytes >> 20U);
  check_identity(job, found);
  check_environment("meta", job.meta(), found);
  check_rules(job, found);
  if (job.has_periodic()) check_periodic(job, found);
  if (job.has_parameterized()) check_parameterized(job, found);
  check_groups(job, found);
  return found.outcome();
}

}  // namespace troupe::spec
