// Which events a change makes. It runs on the journal's thread, so it only compares.
#include <algorithm>

#include "net/gateway/events/event.hpp"
#include "state/services.hpp"

namespace troupe::gateway {
namespace {

constexpr std::string_view planned = "PlanResult";
constexpr std::string_view allocation_updated = "AllocationUpdated";
constexpr std::string_view evaluation_updated = "EvaluationUpdated";
constexpr std::string_view job_registered = "JobRegistered";
constexpr std::string_view job_deregistered = "JobDeregistered";

template <class Record>
bool holds(const state::fact& made) {
  return !made.erased && std::holds_alternative<state::shared<Record>>(made.value);
}

// Empty unless an operator, or a parent, has submitted or stopped the job.
std::string_view submission_type(const pb::JobHead& head, const state::fact& made) {
  const auto before = made.before<pb::JobHead>();
  if (head.purged()) return before && before->purged() ? "" : job_deregistered;
  if (before && before->revision() == head.revision()) return "";
  return before && head.stop() ? job_deregistered : job_registered;
}

int promoted_groups(const pb::Deployment& deployment) {
  return static_cast<int>(std::ranges::count_if(
      deployment.task_groups(), [](const auto& group) { return group.second.promoted(); }));
}

// As in Nomad, a record that changes along with others takes its type from their cause.
class classifier {
 public:
  explicit classifier(const state::change& applied) : facts_(applied.facts()) {}

  std::vector<event> run() {
    const auto any = [this](auto test) { return std::ranges::any_of(facts_, test); };
    cause_ = any(holds<pb::Placement>)    ? planned
             : any(holds<pb::Evaluation>) ? evaluation_updated
                                          : allocation_updated;
    // A job's head is put last, and its event leads.
    for (const auto& made : facts_) {
      if (const auto* head = std::get_if<state::shared<pb::JobHead>>(&made.value)) {
        add_job(**head, made);
      }
    }
    for (const auto& made : facts_) {
      std::visit([&](const auto& record) { add(*record, made); }, made.value);
    }
    return std::move(events_);
  }

 private:
  void emit(std::string_view topic, std::string_view type, const state::fact& made) {
    events_.push_back({topic, type, {made.value, made.erased, nullptr, made.partner}});
  }

  void add_job(const pb::JobHead& head, const state::fact& made) {
    if (!made.partner) return;
    if (made.erased) {
      if (!head.purged()) emit("Job", "JobBatchDeregistered", made);
      return;
    }
    const auto before = made.before<pb::JobHead>();
    if (const auto type = submission_type(head, made); !type.empty()) {
      submission_ = type;
      emit("Job", type, made);
    } else if (!head.purged() && before->status() != head.status()) {
      emit("Job", cause_, made);
    }
  }

  void add(const pb::Evaluation& evaluation, const state::fact& made) {
    if (made.erased) return;
    const bool opens = evaluation.status() == pb::EVAL_PENDING && !submission_.empty();
    emit("Evaluation", opens ? submission_ : evaluation_updated, made);
  }

  void add(const pb::Deployment& deployment, const state::fact& made) {
    if (made.erased) return;
    const auto before = made.before<pb::Deployment>();
    auto type = before && cause_ != planned ? allocation_updated : planned;
    if (before && promoted_groups(*before) != promoted_groups(deployment)) {
      type = "DeploymentPromotion";
    } else if (before && (before->status() != deployment.status() ||
                          before->status_description() != deployment.status_description())) {
      type = "DeploymentStatusUpdate";
    }
    emit("Deployment", type, made);
  }

  void add(const pb::Placement& placement, const state::fact& made) {
    if (made.erased) return;
    const auto before = made.before<pb::Placement>();
    const bool asked = before && before->replace_requested() != placement.replace_requested();
    emit("Allocation", asked ? "AllocationUpdateDesiredStatus" : planned, made);
  }

  void add(const pb::Observation& /*observation*/, const state::fact& made) {
    if (!made.erased && made.partner) emit("Allocation", allocation_updated, made);
    for (const auto& each : state::service_changes(made)) {
      events_.push_back({"Service", each.removed ? "ServiceDeregistration" : "ServiceRegistration",
                         made, each.instance});
    }
  }

  void add(const pb::Node& node, const state::fact& made) {
    if (made.erased) return emit("Node", "NodeDeregistration", made);
    const auto before = made.before<pb::Node>();
    std::string_view type = "NodeRegistration";
    if (!before) return emit("Node", type, made);
    if (before->status() != node.status()) {
      if (node.status() != pb::NODE_INITIALIZING) type = "NodeStreamEvent";
    } else if (before->last_drain().updated_at() != node.last_drain().updated_at() ||
               before->drain() != node.drain()) {
      type = "NodeDrain";
    } else if (before->scheduling_eligibility() != node.scheduling_eligibility()) {
      type = "NodeEligibility";
    }
    emit("Node", type, made);
  }

  void add(const pb::NodePool& /*pool*/, const state::fact& made) {
    emit("NodePool", made.erased ? "NodePoolDeleted" : "NodePoolUpserted", made);
  }

  void add(const pb::AclPolicy& /*policy*/, const state::fact& made) {
    emit("ACLPolicy", made.erased ? "ACLPolicyDeleted" : "ACLPolicyUpserted", made);
  }

  void add(const pb::AclRole& /*role*/, const state::fact& made) {
    emit("ACLRole", made.erased ? "ACLRoleDeleted" : "ACLRoleUpserted", made);
  }

  void add(const pb::AclToken& /*token*/, const state::fact& made) {
    emit("ACLToken", made.erased ? "ACLTokenDeleted" : "ACLTokenUpserted", made);
  }

  void add(const google::protobuf::Message& /*other*/, const state::fact& /*made*/) {}

  const std::vector<state::fact>& facts_;
  std::string_view cause_;
  std::string_view submission_;
  std::vector<event> events_;
};

}  // namespace

std::vector<event> events_of(const state::change& applied) { return classifier(applied).run(); }

}  // namespace troupe::gateway
