#include "net/gateway/browse/glance.hpp"

#include <array>

#include "net/gateway/shapes.hpp"
#include "state/json/codec.hpp"
#include "state/store/peek.hpp"
#include "state/store/survey.hpp"

namespace troupe::gateway::browse {
namespace {

using pb::JobHead;
using pb::Node;
using pb::Placement;
using state::outline;

// A node's resources and its reserved ones begin alike.
amounts amounts_in(const outline& resources) {
  using pb::NodeResources;
  return {resources.part(NodeResources::kCpuFieldNumber).number(pb::NodeCpu::kCpuSharesFieldNumber),
          resources.part(NodeResources::kMemoryFieldNumber)
              .number(pb::NodeMemory::kMemoryMbFieldNumber),
          resources.part(NodeResources::kDiskFieldNumber).number(pb::NodeDisk::kDiskMbFieldNumber)};
}

std::string_view state_of(const outline& node) {
  const auto status = node.number<pb::NodeStatus>(Node::kStatusFieldNumber);
  if (status != pb::NODE_READY) return json::text_of(status);
  if (node.number<bool>(Node::kDrainFieldNumber)) return "draining";
  const auto eligibility = node.number<pb::Eligibility>(Node::kSchedulingEligibilityFieldNumber);
  return eligibility == pb::ELIGIBLE ? "ready" : "ineligible";
}

}  // namespace

job_glance::job_glance(std::string_view stored)
    : head(stored),
      space(head.text(JobHead::kNamespaceFieldNumber)),
      id(head.text(JobHead::kIdFieldNumber)),
      name(head.text(JobHead::kNameFieldNumber)),
      parent(head.text(JobHead::kParentIdFieldNumber)),
      type(head.text(JobHead::kTypeFieldNumber)),
      purged(head.number<bool>(JobHead::kPurgedFieldNumber)),
      stopped(head.number<bool>(JobHead::kStopFieldNumber)),
      periodic(head.number<bool>(JobHead::kPeriodicFieldNumber)),
      parameterized(head.number<bool>(JobHead::kParameterizedFieldNumber)) {}

pb::GroupSummary job_glance::allocations() const {
  using pb::GroupSummary;
  GroupSummary sum;
  head.each_value(JobHead::kSummaryFieldNumber, [&](const outline& group) {
    sum.set_queued(sum.queued() + group.number<int>(GroupSummary::kQueuedFieldNumber));
    sum.set_starting(sum.starting() + group.number<int>(GroupSummary::kStartingFieldNumber));
    sum.set_running(sum.running() + group.number<int>(GroupSummary::kRunningFieldNumber));
    sum.set_complete(sum.complete() + group.number<int>(GroupSummary::kCompleteFieldNumber));
    sum.set_failed(sum.failed() + group.number<int>(GroupSummary::kFailedFieldNumber));
    sum.set_lost(sum.lost() + group.number<int>(GroupSummary::kLostFieldNumber));
    sum.set_unknown(sum.unknown() + group.number<int>(GroupSummary::kUnknownFieldNumber));
  });
  return sum;
}

std::int64_t job_glance::desired(const state::snapshot& records) const {
  if (stopped || periodic || parameterized || state::runs_everywhere(type)) return 0;
  const auto version =
      state::peek_version(records, key(), head.number(JobHead::kRevisionFieldNumber));
  std::int64_t sum = 0;
  outline(version.value_or(""))
      .part(pb::JobVersion::kJobFieldNumber)
      .each(pb::Job::kTaskGroupsFieldNumber, [&](std::string_view group) {
        sum += outline(group).number(pb::TaskGroup::kCountFieldNumber);
      });
  return sum;
}

std::string_view job_glance::state(const state::snapshot& records) const {
  if (stopped) return "stopped";
  const auto sum = allocations();
  if (sum.queued() > 0) return "blocked";
  const auto status = head.number<pb::JobStatus>(JobHead::kStatusFieldNumber);
  if (status != pb::JOB_DEAD) return status == pb::JOB_RUNNING ? "running" : "pending";
  if (sum.failed() + sum.lost() == 0) return "complete";
  // The summary counts every attempt, and a later one may have done the work.
  const bool made_good =
      sum.complete() > 0 && !state::runs_everywhere(type) &&
      (type == "batch" ? sum.complete() >= desired(records) : desired(records) == 0);
  return made_good ? "complete" : "failed";
}

state::shared<pb::Deployment> job_glance::deployment(const state::snapshot& records) const {
  const auto latest = head.text(JobHead::kLatestDeploymentIdFieldNumber);
  const auto found = latest.empty() ? nullptr : records.find<pb::Deployment>(key(), latest);
  const auto first = head.number<std::uint64_t>(JobHead::kFirstRevisionFieldNumber);
  return found && found->job_revision() >= first ? found : nullptr;
}

bool family::has_parent(const job_glance& job) {
  if (job.parent.empty()) return false;
  if (job.space != last_.space || job.parent != last_.id) {
    last_ = {std::string(job.space), std::string(job.parent)};
    parent_ = live_head(records_, last_);
  }
  return parent_ && parent_->incarnation() ==
                        job.head.number<std::uint64_t>(JobHead::kParentIncarnationFieldNumber);
}

allocation_glance::allocation_glance(std::string_view placement, std::string_view observation)
    : placed(placement),
      observed(observation),
      id(placed.text(Placement::kIdFieldNumber)),
      space(placed.text(Placement::kNamespaceFieldNumber)),
      job(placed.text(Placement::kJobIdFieldNumber)),
      node(placed.text(Placement::kNodeIdFieldNumber)),
      status(observed.number<pb::ClientStatus>(pb::Observation::kClientStatusFieldNumber)) {}

amounts allocation_glance::granted() const {
  using pb::GrantedResources;
  const auto resources = placed.part(Placement::kResourcesFieldNumber);
  return {resources.number(GrantedResources::kCpuFieldNumber),
          resources.number(GrantedResources::kMemoryMbFieldNumber),
          resources.number(GrantedResources::kDiskMbFieldNumber)};
}

bool allocation_glance::is_wanted() const {
  return placed.number(Placement::kDesiredStatusFieldNumber) == pb::DESIRED_RUN;
}

bool allocation_glance::is_replaced() const {
  return !placed.text(Placement::kNextAllocationFieldNumber).empty();
}

std::string_view text_of(pb::ClientStatus status) {
  static const auto texts = [] {
    std::array<std::string_view, pb::ClientStatus_ARRAYSIZE> all;
    for (int i = 0; i < std::ssize(all); ++i) all.at(i) = json::text_of(pb::ClientStatus(i));
    return all;
  }();
  return texts.at(status);
}

node_glance::node_glance(std::string_view stored) : bytes(stored) {
  const outline node(stored);
  id = node.text(Node::kIdFieldNumber);
  name = node.text(Node::kNameFieldNumber);
  datacenter = node.text(Node::kDatacenterFieldNumber);
  pool = node.text(Node::kNodePoolFieldNumber);
  node_class = node.text(Node::kNodeClassFieldNumber);
  address = node.text(Node::kHttpAddrFieldNumber);
  state = state_of(node);
  const auto has = amounts_in(node.part(Node::kNodeResourcesFieldNumber));
  const auto kept = amounts_in(node.part(Node::kReservedResourcesFieldNumber));
  const auto left = [](std::int64_t amount) { return std::max<std::int64_t>(amount, 0); };
  total = {left(has.cpu - kept.cpu), left(has.memory - kept.memory), left(has.disk - kept.disk)};
}

fleet::fleet(const state::snapshot& records, bool visible) {
  if (!visible) return;
  state::survey_nodes(records, [this](std::string_view bytes) {
    const auto id = nodes.emplace_back(bytes).id;
    places_.emplace(id, nodes.size() - 1);
  });
}

void fleet::count(const allocation_glance& member) {
  const auto place = places_.find(member.node);
  if (place == places_.end()) return;
  auto& node = nodes[place->second];
  if (member.status == pb::CLIENT_FAILED && member.is_wanted() && !member.is_replaced()) {
    ++node.failed;
  }
  if (state::finished(member.status)) return;
  ++node.unfinished;
  node.used += member.granted();
  if (member.status == pb::CLIENT_RUNNING) ++node.running;
  if (member.status == pb::CLIENT_PENDING) ++node.pending;
}

pb::DeploymentRow row_of(const pb::Deployment& deployment) {
  pb::DeploymentRow row;
  row.set_id(deployment.id());
  row.set_namespace_(deployment.namespace_());
  row.set_job_id(deployment.job_id());
  row.set_job_version(deployment.job_version());
  row.set_status(deployment.status());
  row.set_status_description(deployment.status_description());
  row.set_create_time(deployment.create_time());
  row.set_modify_time(deployment.modify_time());
  bool by_hand = false;
  bool ready = true;
  for (const auto& [name, group] : deployment.task_groups()) {
    row.set_desired(row.desired() + group.desired_total());
    row.set_placed(row.placed() + group.placed_allocs());
    row.set_healthy(row.healthy() + group.healthy_allocs());
    row.set_unhealthy(row.unhealthy() + group.unhealthy_allocs());
    if (group.desired_canaries() == 0 || group.promoted()) continue;
    by_hand = by_hand || !group.auto_promote();
    ready = ready && group.healthy_allocs() >= group.desired_canaries();
  }
  row.set_needs_promotion(deployment.status() == pb::DEPLOYMENT_RUNNING && by_hand && ready);
  return row;
}

}  // namespace troupe::gateway::browse
