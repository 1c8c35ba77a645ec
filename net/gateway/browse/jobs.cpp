// The tables of jobs, and of their evaluations and deployments.
#include <tuple>

#include "net/gateway/access/bearer.hpp"
#include "net/gateway/browse/glance.hpp"
#include "net/gateway/browse/table.hpp"
#include "state/encoded.hpp"

namespace troupe::gateway::browse {
namespace {

using state::outline;
using state::snapshot;

// A record that matches, and what it is sorted by.
struct entry {
  std::int64_t rank = 0;
  std::string_view id;
  std::string_view space;
  std::string_view bytes;
};

auto key_of(const entry& each) { return std::tie(each.rank, each.id, each.space); }

template <class Record>
Record decoded(const entry& each) {
  Record record;
  state::parse(each.bytes, record);
  return record;
}

pb::JobRow job_row(const snapshot& records, const entry& found) {
  const job_glance job(found.bytes);
  const auto head = decoded<pb::JobHead>(found);
  pb::JobRow row;
  row.set_id(head.id());
  row.set_namespace_(head.namespace_());
  row.set_name(head.name());
  row.set_parent_id(head.parent_id());
  row.set_type(head.type());
  row.set_state(std::string(job.state(records)));
  row.set_status(head.status());
  row.set_priority(head.priority());
  row.set_node_pool(head.node_pool());
  row.set_periodic(head.periodic());
  row.set_parameterized(head.parameterized());
  row.set_version(head.version());
  row.set_submit_time(head.submit_time());
  *row.mutable_allocations() = job.allocations();
  if (head.periodic() || head.parameterized()) *row.mutable_children() = head.children();
  return row;
}

bool has_type(const job_glance& job, const std::vector<std::string_view>& types) {
  return types.empty() || std::ranges::any_of(types, [&](std::string_view type) {
           return type == job.type || (type == "periodic" && job.periodic) ||
                  (type == "parameterized" && job.parameterized);
         });
}

page jobs_page(const call& asked, const snapshot& records) {
  using pb::JobHead;
  const auto& parent = asked.text("parent");
  const auto& pool = asked.text("node_pool");
  const auto types = choices(asked, "type", "service batch system sysbatch periodic parameterized");
  table shown(asked, {job_states, parent.empty() ? "name newest" : "newest name"});
  const bool by_age = shown.order() == "newest";
  family kin(records);
  std::vector<entry> found;
  auto within = territory_of(asked, acl::can::list_jobs);
  within.job = asked.text("id");
  state::survey<JobHead>(records, within, [&](std::string_view bytes) {
    const job_glance job(bytes);
    if (job.purged) return;
    if (within.job.empty() && (kin.has_parent(job) ? job.parent : "") != parent) return;
    if (!has_type(job, types) || !meets(pool, job.head.text(JobHead::kNodePoolFieldNumber))) return;
    if (!shown.finds({job.id, job.name}) || !shown.takes(job.state(records))) return;
    // Stopping a child is a new version, which must not move it among its siblings.
    const auto age =
        parent.empty() ? JobHead::kSubmitTimeFieldNumber : JobHead::kCreateIndexFieldNumber;
    found.push_back({by_age ? -job.head.number(age) : 0, job.id, job.space, bytes});
  });
  auto reply = shown.reply<pb::JobTable>();
  for (const auto& each : shown.page(found, key_of)) {
    auto& row = *reply.add_rows() = job_row(records, each);
    if (!asked.who->may(acl::can::read_job, each.space)) continue;
    const job_glance job(each.bytes);
    row.set_desired(job.desired(records));
    if (const auto latest = job.deployment(records)) *row.mutable_deployment() = row_of(*latest);
  }
  return page_of(reply);
}

pb::EvaluationRow row_of(const pb::Evaluation& evaluation) {
  pb::EvaluationRow row;
  row.set_id(evaluation.id());
  row.set_namespace_(evaluation.namespace_());
  row.set_job_id(evaluation.job_id());
  row.set_type(evaluation.type());
  row.set_priority(evaluation.priority());
  row.set_triggered_by(evaluation.triggered_by());
  row.set_status(evaluation.status());
  row.set_status_description(evaluation.status_description());
  row.set_node_id(evaluation.node_id());
  row.set_deployment_id(evaluation.deployment_id());
  for (const auto& [group, metrics] : evaluation.failed_tg_allocs()) {
    row.set_unplaced(row.unplaced() + 1 + metrics.coalesced_failures());
  }
  row.set_wait_until(evaluation.wait_until());
  row.set_create_time(evaluation.create_time());
  row.set_modify_time(evaluation.modify_time());
  return row;
}
using browse::row_of;

// Evaluations or deployments, newest first. `passes` applies the filters of that kind alone.
template <class Record, class Reply>
page work_page(const call& asked, const snapshot& records, std::string_view statuses,
               const std::function<bool(const outline&, const table&)>& passes) {
  using status = decltype(Record().status());
  table shown(asked, {statuses, "newest"});
  const job_scope scope(asked, records);
  std::vector<entry> found;
  state::survey<Record>(records, scope.within, [&](std::string_view bytes) {
    const outline each(bytes);
    if (!scope.has_revision(each.number(Record::kJobRevisionFieldNumber))) return;
    if (!passes(each, shown)) return;
    if (!shown.takes(json::text_of(each.number<status>(Record::kStatusFieldNumber)))) return;
    found.push_back({-each.number(Record::kCreateIndexFieldNumber),
                     each.text(Record::kIdFieldNumber), "", bytes});
  });
  auto reply = shown.reply<Reply>();
  for (const auto& each : shown.page(found, key_of)) {
    *reply.add_rows() = row_of(decoded<Record>(each));
  }
  return page_of(reply);
}

}  // namespace

view jobs_view(const call& asked, const snapshot& records) {
  return table_view<pb::JobHead, pb::Deployment>(records,
                                                 [&] { return jobs_page(asked, records); });
}

view evaluations_view(const call& asked, const snapshot& records) {
  using pb::Evaluation;
  const auto passes = [&node = asked.text("node"), &trigger = asked.text("triggered_by")](
                          const outline& each, const table& shown) {
    const auto cause = each.text(Evaluation::kTriggeredByFieldNumber);
    return meets(node, each.text(Evaluation::kNodeIdFieldNumber)) && meets(trigger, cause) &&
           shown.finds({each.text(Evaluation::kIdFieldNumber),
                        each.text(Evaluation::kJobIdFieldNumber), cause});
  };
  return work_view<Evaluation>(asked, records, [&, passes] {
    return work_page<Evaluation, pb::EvaluationTable>(
        asked, records, "pending blocked complete failed canceled", passes);
  });
}

view deployments_view(const call& asked, const snapshot& records) {
  using pb::Deployment;
  const auto passes = [](const outline& each, const table& shown) {
    return shown.finds(
        {each.text(Deployment::kIdFieldNumber), each.text(Deployment::kJobIdFieldNumber)});
  };
  return work_view<Deployment>(asked, records, [&, passes] {
    return work_page<Deployment, pb::DeploymentTable>(
        asked, records, "running paused successful failed cancelled", passes);
  });
}

}  // namespace troupe::gateway::browse
