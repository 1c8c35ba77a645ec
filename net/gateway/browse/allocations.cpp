// The table of allocations.
#include <map>
#include <optional>
#include <tuple>

#include "net/gateway/browse/glance.hpp"
#include "net/gateway/browse/table.hpp"
#include "spec/text/utf8.hpp"

namespace troupe::gateway::browse {
namespace {

using pb::Placement;
using state::snapshot;

// A task can put anything in an event, and a page has many.
constexpr std::size_t longest_event = 200;

struct entry {
  std::int64_t created = 0;
  std::int64_t index = 0;
  std::string_view space, job, group, id;
};

// As state::allocation::verdict has it.
std::optional<bool> health_of(const allocation_glance& member) {
  const auto watch =
      member.placed.part(Placement::kHealthWatchFieldNumber).text(pb::HealthWatch::kIdFieldNumber);
  if (watch.empty()) return std::nullopt;
  for (const auto& given : {member.placed.part(Placement::kOperatorVerdictFieldNumber),
                            member.observed.part(pb::Observation::kHealthFieldNumber)}) {
    if (given.text(pb::HealthVerdict::kWatchIdFieldNumber) != watch) continue;
    return given.number<bool>(pb::HealthVerdict::kHealthyFieldNumber);
  }
  return std::nullopt;
}

// Counts a job's current allocations by what they have in common.
class cohorts {
 public:
  void count(const allocation_glance& member) {
    if (state::finished(member.status) && (member.is_replaced() || !member.is_wanted())) return;
    ++counts_[{member.placed.text(Placement::kTaskGroupFieldNumber),
               member.placed.number(Placement::kJobVersionFieldNumber), member.status,
               member.placed.number(Placement::kRoleFieldNumber) == pb::ROLE_CANARY,
               health_of(member)}];
  }

  void show(pb::AllocationTable& reply) const {
    for (const auto& [traits, count] : counts_) {
      const auto& [group, version, status, canary, healthy] = traits;
      auto& shown = *reply.add_groups();
      shown.set_task_group(std::string(group));
      shown.set_job_version(version);
      shown.set_client_status(status);
      shown.set_canary(canary);
      if (healthy) shown.set_healthy(*healthy);
      shown.set_count(count);
    }
  }

 private:
  std::map<std::tuple<std::string_view, std::int64_t, pb::ClientStatus, bool, std::optional<bool>>,
           std::uint64_t>
      counts_;
};

void show_tasks(const state::allocation& joined, pb::AllocationRow& row) {
  const auto& states = joined.observed().task_states();
  const pb::TaskEvent* newest = nullptr;
  for (const auto& task : joined.placement->resources().tasks()) {
    row.add_tasks(task.name());
    const auto found = states.find(task.name());
    if (found == states.end()) continue;
    row.set_restarts(row.restarts() + found->second.restarts());
    for (const auto& event : found->second.events()) {
      if (newest == nullptr || event.time() >= newest->time()) newest = &event;
    }
  }
  if (newest == nullptr) return;
  const auto& text = newest->display_message().empty() ? newest->type() : newest->display_message();
  row.set_last_event(spec::to_utf8(spec::to_code_points(text).substr(0, longest_event)));
}

pb::AllocationRow allocation_row(const state::allocation& joined) {
  const auto& placed = *joined.placement;
  pb::AllocationRow row;
  row.set_id(placed.id());
  row.set_name(state::name_of(placed));
  row.set_namespace_(placed.namespace_());
  row.set_job_id(placed.job_id());
  row.set_job_type(placed.job_type());
  row.set_task_group(placed.task_group());
  row.set_job_version(placed.job_version());
  row.set_node_id(placed.node_id());
  row.set_node_name(placed.node_name());
  row.set_client_status(joined.status());
  row.set_desired_status(placed.desired_status());
  row.set_canary(placed.role() == pb::ROLE_CANARY);
  if (const auto* verdict = joined.verdict()) row.set_healthy(verdict->healthy());
  row.set_next_allocation(placed.next_allocation());
  row.set_cpu(placed.resources().cpu());
  row.set_memory_mb(placed.resources().memory_mb());
  row.set_create_time(placed.create_time());
  row.set_modify_time(std::max(placed.modify_time(), joined.observed().modify_time()));
  show_tasks(joined, row);
  return row;
}

struct wishes {
  explicit wishes(const call& asked)
      : node(asked.text("node")),
        group(asked.text("group")),
        deployment(asked.text("deployment")),
        evaluation(asked.text("evaluation")),
        version(asked.number("version")) {}

  [[nodiscard]] bool met_by(const allocation_glance& member) const {
    const auto& placed = member.placed;
    return meets(node, member.node) &&
           meets(group, placed.text(Placement::kTaskGroupFieldNumber)) &&
           meets(deployment, placed.text(Placement::kDeploymentIdFieldNumber)) &&
           meets(evaluation, placed.text(Placement::kEvalIdFieldNumber)) &&
           (!version || version == placed.number<std::uint64_t>(Placement::kJobVersionFieldNumber));
  }

  std::string_view node, group, deployment, evaluation;
  std::optional<std::uint64_t> version;
};

// A deployment's or an evaluation's allocations lie among those of its job.
template <class Record>
void keep_to_job_of(const snapshot& records, std::string_view id, state::territory& within) {
  const auto found = id.empty() || !within.job.empty() ? nullptr : records.find_by_id<Record>(id);
  if (!found || (within.space && within.space != found->namespace_())) return;
  within.space = found->namespace_();
  within.job = found->job_id();
}

page allocations_page(const call& asked, const snapshot& records) {
  table shown(asked, {"pending running complete failed lost unknown", "newest name"});
  const wishes wanted(asked);
  job_scope scope(asked, records);
  const bool of_job = !scope.within.job.empty();
  keep_to_job_of<pb::Deployment>(records, wanted.deployment, scope.within);
  keep_to_job_of<pb::Evaluation>(records, wanted.evaluation, scope.within);
  cohorts current;
  std::vector<entry> found;
  const auto visit = [&](std::string_view placement, std::string_view observation) {
    const allocation_glance member(placement, observation);
    const auto& placed = member.placed;
    if (!scope.has_revision(placed.number(Placement::kJobRevisionFieldNumber))) return;
    if (of_job) current.count(member);
    const auto group = placed.text(Placement::kTaskGroupFieldNumber);
    if (wanted.met_by(member) &&
        shown.finds({member.id, member.job, group, placed.text(Placement::kNodeNameFieldNumber)}) &&
        shown.takes(text_of(member.status))) {
      found.push_back({placed.number(Placement::kCreateIndexFieldNumber),
                       placed.number(Placement::kIndexFieldNumber), member.space, member.job, group,
                       member.id});
    }
  };
  if (wanted.node.empty() || of_job) {
    state::survey_allocations(records, scope.within, visit);
  } else {
    state::survey_allocations_on(records, wanted.node, scope.within, visit);
  }
  const auto key_of = [by_age = shown.order() == "newest"](const entry& each) {
    return std::tuple(by_age ? -each.created : 0, each.job, each.space, each.group, each.index,
                      -each.created, each.id);
  };
  auto reply = shown.reply<pb::AllocationTable>();
  current.show(reply);
  for (const auto& each : shown.page(found, key_of)) {
    const state::job_key job{std::string(each.space), std::string(each.job)};
    *reply.add_rows() =
        allocation_row(records.with_observation(records.find<Placement>(job, each.id)));
  }
  return page_of(reply);
}

}  // namespace

view allocations_view(const call& asked, const snapshot& records) {
  auto seen = work_view<Placement, pb::Observation>(
      asked, records, [&] { return allocations_page(asked, records); });
  if (const auto& node = asked.text("node"); !node.empty() && asked.text("job").empty()) {
    seen.topics = {node_allocations_topic(node)};
  }
  return seen;
}

}  // namespace troupe::gateway::browse
