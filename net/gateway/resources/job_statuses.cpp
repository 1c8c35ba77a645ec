// Jobs with their allocations and deployments in brief, for dashboards.
#include <algorithm>

#include "net/gateway/access/bearer.hpp"
#include "net/gateway/listing.hpp"
#include "net/gateway/route_lists.hpp"
#include "net/gateway/shapes.hpp"
#include "net/job_statuses.pb.h"

namespace troupe::gateway {
namespace {

using state::snapshot;

void add_member(const state::allocation& joined, pb::JobStatusRow& row) {
  const auto& placed = *joined.placement;
  auto& shown = *row.add_allocs();
  shown.set_id(placed.id());
  shown.set_group(placed.task_group());
  shown.set_client_status(joined.status());
  shown.set_node_id(placed.node_id());
  shown.set_job_version(placed.job_version());
  shown.set_followup_eval_id(placed.followup_eval_id());
  auto& health = *shown.mutable_deployment_status();
  health.set_canary(placed.role() == pb::ROLE_CANARY);
  if (const auto* verdict = joined.verdict()) health.set_healthy(verdict->healthy());
}

void add_rollout(const pb::Deployment& latest, pb::JobStatusRow& row) {
  auto& shown = *row.mutable_latest_deployment();
  shown.set_id(latest.id());
  shown.set_is_active(!state::finished(latest.status()));
  shown.set_job_version(latest.job_version());
  shown.set_status(latest.status());
  shown.set_status_description(latest.status_description());
  bool has_canaries = false;
  bool needs_operator = false;
  for (const auto& [name, group] : latest.task_groups()) {
    if (group.desired_canaries() == 0) continue;
    has_canaries = true;
    needs_operator |= !group.auto_promote();
    if (shown.is_active() && !group.promoted()) shown.set_requires_promotion(true);
  }
  shown.set_all_auto_promote(has_canaries && !needs_operator);
}

void add_children(const snapshot& records, const pb::JobHead& parent, pb::JobStatusRow& row) {
  auto& statuses = *row.mutable_child_statuses()->mutable_list_value();
  records.scan<pb::JobHead>(
      {.space = parent.namespace_(), .prefix = parent.id() + "/"}, [&](const auto& found) {
        if (const auto child = found.parse();
            child->parent_id() == parent.id() && !child->purged()) {
          statuses.add_values()->set_string_value(json::text_of(child->status()));
        }
        return true;
      });
}

pb::JobStatusRow row_of(const snapshot& records, const pb::JobHead& head, const pb::Job& job) {
  pb::JobStatusRow row;
  row.set_id(head.id());
  row.set_namespace_(head.namespace_());
  row.set_name(head.name());
  row.set_type(head.type());
  row.set_node_pool(head.node_pool());
  *row.mutable_datacenters() = head.datacenters();
  row.set_priority(head.priority());
  row.set_version(head.version());
  row.set_submit_time(head.submit_time());
  row.set_modify_index(head.modify_index());
  row.set_parent_id(head.parent_id());
  row.set_stop(head.stop());
  row.set_status(head.status());
  row.set_is_pack(job.meta().contains("pack.name"));
  for (const auto& group : job.task_groups()) {
    row.set_group_count_sum(row.group_count_sum() + group.count());
  }
  const auto key = state::job_of(head);
  for (const auto& each : records.allocations_of(key)) {
    if (each.placement->job_revision() >= head.first_revision()) add_member(each, row);
  }
  const auto latest = records.find<pb::Deployment>(key, head.latest_deployment_id());
  if (latest && latest->job_revision() >= head.first_revision()) add_rollout(*latest, row);
  if (head.periodic() || head.parameterized()) add_children(records, head, row);
  return row;
}

page statuses_page(const call& asked, const snapshot& records) {
  listing list(asked, *pb::JobStatusRow::descriptor(), pb::Job::descriptor());
  const bool with_children = asked.flag("include_children");
  records.scan<pb::JobHead>(list.range(), [&](const auto& found) {
    const auto head = found.parse();
    if (head->purged() || (!with_children && !head->parent_id().empty())) return true;
    if (!asked.who->may(acl::can::read_job, head->namespace_())) return true;
    const auto job = job_shape(*current_version(records, *head), *head);
    if (list.filters_whole() && !list.matches(job)) return true;
    const auto row = row_of(records, *head, job);
    return (!list.filters_whole() && !list.matches(row)) || list.add(found.position, row);
  });
  return list.finish();
}

view list_statuses(const call& asked, const snapshot& records) {
  return table_view<pb::JobHead, pb::Placement, pb::Observation, pb::Deployment>(
      records, [&] { return statuses_page(asked, records); });
}

}  // namespace

void add_job_status_routes(route_table& routes) {
  routes.read("/v1/jobs/statuses", list_statuses).slow().reusable();
}

}  // namespace troupe::gateway
