#include <algorithm>
#include <mutex>

#include "net/gateway/access/bearer.hpp"
#include "net/gateway/job_reply.hpp"
#include "net/gateway/routes.hpp"
#include "net/gateway/shapes.hpp"

namespace troupe::gateway {
namespace {

using state::snapshot;

void scale(call& asked) {
  const auto request = asked.body<pb::ScaleRequest>();
  const auto& target = request.target();
  if (!target.contains("Group"))
    refuse(fault::invalid, "the request's \"Target\" names no \"Group\"");
  if (target.contains("Job")) asked.check_id(target.at("Job"));
  job::scale action;
  action.event.set_group(target.at("Group"));
  if (request.has_count()) action.event.set_count(request.count());
  action.event.set_message(request.message());
  action.event.set_error(request.error());
  if (request.has_meta()) *action.event.mutable_meta() = request.meta();
  if (request.job_modify_index() != 0) action.check_index = request.job_modify_index();
  asked.agent.leader->send(asked.job(), {std::move(action), job_reply(asked)});
}

void count(const state::allocation& live, pb::GroupScale& counts) {
  counts.set_placed(counts.placed() + 1);
  if (live.status() == pb::CLIENT_RUNNING) counts.set_running(counts.running() + 1);
  const auto* verdict = live.verdict();
  if (verdict == nullptr) return;
  if (verdict->healthy()) return counts.set_healthy(counts.healthy() + 1);
  counts.set_unhealthy(counts.unhealthy() + 1);
}

view read_status(const call& asked, const snapshot& records) {
  const auto job = asked.job();
  const auto head = live_head(records, job);
  if (!head) {
    return record_view(records, head, job_topic(job),
                       []() -> page { refuse(fault::not_found, "job not found"); });
  }
  auto index = head->modify_index();
  pb::ScaleStatus status;
  status.set_job_id(job.id);
  status.set_namespace_(job.space);
  status.set_job_create_index(head->create_index());
  status.set_job_modify_index(head->job_modify_index());
  status.set_job_stopped(head->stop());
  auto& groups = *status.mutable_task_groups();
  const auto version = current_version(records, *head);
  for (const auto& group : version->job().task_groups())
    groups[group.name()].set_desired(group.count());
  for (const auto& each : records.allocations_of(job)) {
    index = std::max(index, modify_index_of(each));
    const auto& group = each.placement->task_group();
    if (each.wanted() && !each.finished() && groups.contains(group)) count(each, groups[group]);
  }
  if (const auto history = records.find<pb::ScalingHistory>(job)) {
    index = std::max(index, history->modify_index());
    for (const auto& event : history->events()) {
      if (groups.contains(event.group())) *groups[event.group()].add_events() = event;
    }
  }
  return {index, {job_topic(job), work_topic(job)}, [status] { return page_of(status); }};
}

view list_policies(const call& asked, const snapshot& records) {
  return table_view<pb::JobHead>(records, [&]() -> page {
    const state::range jobs{.space = asked.only_space(), .prefix = asked.text("job")};
    json_list list;
    for (const auto& policy : scaling_policies(records, jobs)) {
      if ((jobs.prefix.empty() || jobs.prefix == policy.target().at("Job")) &&
          policy.type().starts_with(asked.text("type")) &&
          policy.id().starts_with(asked.text("prefix")) &&
          asked.who->may_see_scaling(acl::can::list_scaling_policies, policy.namespace_())) {
        list.add(policy);
      }
    }
    return {list.finish()};
  });
}

std::optional<pb::ScalingPolicy> policy_in(const snapshot& records, const state::job_key& job,
                                           const std::string& id) {
  const auto head = live_head(records, job);
  if (!head) return std::nullopt;
  const auto shown = job_shape(*current_version(records, *head), *head);
  for (const auto& group : shown.task_groups()) {
    if (group.scaling().id() == id) return group.scaling();
  }
  return std::nullopt;
}

// The autoscaler watches each policy by its ID, which is a hash of where the policy is. This
// remembers the jobs, so that a watch reads only its own.
class policy_finder {
 public:
  std::optional<pb::ScalingPolicy> find(const snapshot& records, const std::string& id) {
    if (const auto job = job_of(id)) {
      if (auto policy = policy_in(records, *job, id)) return policy;
    }
    std::optional<pb::ScalingPolicy> found;
    std::map<std::string, state::job_key> jobs;
    for (const auto& policy : scaling_policies(records, {})) {
      jobs[policy.id()] = {policy.namespace_(), policy.target().at("Job")};
      if (policy.id() == id) found = policy;
    }
    const std::scoped_lock lock(mutex_);
    jobs_.swap(jobs);
    return found;
  }

 private:
  std::optional<state::job_key> job_of(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    const auto found = jobs_.find(id);
    return found == jobs_.end() ? std::nullopt : std::optional(found->second);
  }

  std::mutex mutex_;
  std::map<std::string, state::job_key> jobs_;
};

view read_policy(const call& asked, const snapshot& records) {
  static policy_finder finder;
  const auto policy = finder.find(records, asked.id);
  if (!policy) {
    return table_view<pb::JobHead>(records,
                                   []() -> page { refuse(fault::not_found, "policy not found"); });
  }
  if (!asked.who->may_see_scaling(acl::can::read_scaling_policy, policy->namespace_())) {
    asked.who->deny("read-scaling-policy in the namespace that holds this");
  }
  return {policy->modify_index(),
          {job_topic({policy->namespace_(), policy->target().at("Job")})},
          [shown = *policy] { return page_of(shown); }};
}

}  // namespace

void add_scaling_routes(route_table& routes) {
  routes.write(method::put, "/v1/job/*/scale", scale);
  routes.read("/v1/job/*/scale", read_status).slow();
  routes.read("/v1/scaling/policies", list_policies).slow().reusable();
  routes.read("/v1/scaling/policy/*", read_policy).slow();
}

}  // namespace troupe::gateway
