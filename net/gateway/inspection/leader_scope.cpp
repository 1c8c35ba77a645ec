// On the leader, a job owns its evaluations and deployments, and a node its allocations.
#include "actors/evaluation/protocol.hpp"
#include "actors/job/protocol.hpp"
#include "net/gateway/call.hpp"
#include "net/gateway/inspection/scope.hpp"

namespace troupe::gateway::inspection {
namespace {

std::string name_of_job(const state::job_key& job) {
  return job.space == default_namespace ? job.id : job::key_of(job);
}

class on_leader final : public scope {
 public:
  on_leader(const context& agent, roster_list all)
      : scope("leader", "leader", std::move(all), agent.timers->now()),
        agent_(agent),
        records_(agent.store->read()) {}

  std::string_view id_of(const address& where) const override {
    const std::string_view key = where.key;
    if (where.kind == jobs_) return key.substr(key.find('/') + 1);
    if (where.kind != evaluations_) return key;
    const auto attempt = key.substr(key.rfind('/') + 1);
    return attempt.substr(0, attempt.find('.'));
  }

  std::string name_of(const address& where) const override {
    if (where.is_root()) return agent_.config.name();
    if (where.key == only_key) return "";
    if (where.kind == jobs_) return name_of_job(job::parse_key(where.key));
    if (where.kind == nodes_) {
      const auto node = slim<pb::Node, pb::NodeName>(where.key);
      return node.name().empty() ? state::short_id(where.key) : node.name();
    }
    if (where.kind == allocations_) {
      const auto placement = slim<pb::Placement, pb::PlacementName>(where.key);
      return placement.id().empty() ? state::short_id(where.key)
                                    : full_name(placement) + ' ' + state::short_id(where.key);
    }
    if (const auto job = job_behind(where))
      return name_of_job(*job) + ' ' + state::short_id(id_of(where));
    return where.kind == deployments_ ? state::short_id(where.key) : where.key;
  }

  bool is_owned(int kind) const override {
    return kind == evaluations_ || kind == deployments_ || kind == allocations_;
  }

  std::optional<address> owner_of(const address& where) const override {
    if (where.kind == allocations_) {
      const auto placement = records_.find_by_id<pb::Placement>(where.key);
      if (placement) return address{nodes_, placement->node_id()};
    } else if (const auto job = job_behind(where)) {
      return address{jobs_, job::key_of(*job)};
    }
    return std::nullopt;
  }

  std::vector<address> owned_by(const address& where) const override {
    std::vector<address> owned;
    if (where.kind == nodes_) {
      for (const auto& each : records_.allocations_on(where.key)) {
        owned.push_back({allocations_, each.id()});
      }
    }
    if (where.kind != jobs_) return owned;
    if (!evaluating_) evaluating_ = rosters[evaluations_]->list();
    for (const auto& each : *evaluating_) {
      if (evaluation::job_key_of(each.key) == where.key) owned.push_back({evaluations_, each.key});
    }
    const auto head = records_.find<pb::JobHead>(job::parse_key(where.key));
    if (head && !head->latest_deployment_id().empty()) {
      owned.push_back({deployments_, head->latest_deployment_id()});
    }
    return owned;
  }

  // Finding a node's allocations reads them all.
  bool may_own(const address& where) const override {
    return where.kind == nodes_ || std::ranges::any_of(owned_by(where), [&](const auto& each) {
             return status_of(each).has_value();
           });
  }

  void relate(const address& where, pb::Actor& into) const override {
    const auto link_to = [&](std::string relation, const address& other) {
      if (other.is_actor()) link(into, std::move(relation), path_of(other), name_of(other));
    };
    if (where.kind == jobs_) {
      const auto job = job::parse_key(where.key);
      set_subject(into, "job", job.id, job.space);
      const auto head = records_.find<pb::JobHead>(job);
      if (head && !head->parent_id().empty()) {
        link_to("job", {jobs_, job::key_of({job.space, head->parent_id()})});
      }
    } else if (where.kind == nodes_) {
      set_subject(into, "node", where.key);
      link(into, "client", "client/" + where.key, name_of(where));
    } else if (const auto job = job_behind(where)) {
      set_subject(into, kind_of(where), id_of(where), job->space);
      link_to("job", {jobs_, job::key_of(*job)});
    } else if (where.kind == allocations_) {
      const auto placement = records_.find_by_id<pb::Placement>(where.key);
      if (!placement) return;
      set_subject(into, "allocation", where.key, placement->namespace_());
      link_to("job", {jobs_, job::key_of(state::job_of(*placement))});
      link_to("node", {nodes_, placement->node_id()});
      link(into, "client",
           fmt::format("client/{}/allocation-runner/{}", placement->node_id(), where.key),
           "its runner on " + placement->node_name());
    }
  }

  std::vector<std::string> keys_named(std::string_view text) const override {
    std::vector<std::string> keys;
    scan<pb::Node, pb::NodeName>({}, [&](const auto& node) {
      if (mentions(node.name(), text)) keys.push_back(node.id());
    });
    scan<pb::Placement, pb::PlacementName>({}, [&](const auto& placement) {
      if (mentions(full_name(placement), text)) keys.push_back(placement.id());
    });
    for (const auto& each : rosters[deployments_]->list()) {
      if (mentions(name_of({deployments_, each.key}), text)) keys.push_back(each.key);
    }
    return keys;
  }

  std::vector<std::string> keys_of_job(const std::string& space,
                                       const std::string& job) const override {
    std::vector<std::string> keys{job::key_of({space, job})};
    for (auto& each : owned_by({jobs_, keys.front()})) keys.push_back(std::move(each.key));
    scan<pb::Placement, pb::PlacementName>({.space = space}, [&](const auto& placement) {
      if (placement.job_id() == job) keys.push_back(placement.id());
    });
    return keys;
  }

 private:
  static std::string full_name(const pb::PlacementName& of) {
    return fmt::format("{}.{}[{}]", of.job_id(), of.task_group(), of.index());
  }

  template <class Record, class Slim, class Visit>
  void scan(const state::range& wanted, Visit visit) const {
    Slim names;
    records_.scan<Record>(wanted, [&](const auto& row) {
      names.ParseFromArray(row.bytes.data(), static_cast<int>(row.bytes.size()));
      visit(names);
      return true;
    });
  }

  // Empty if it is not stored yet.
  template <class Record, class Slim>
  Slim slim(const std::string& id) const {
    Slim found;
    scan<Record, Slim>({.prefix = id}, [&](Slim& names) {
      if (names.id() == id) found.Swap(&names);
    });
    return found;
  }

  // Of an evaluation or a deployment.
  std::optional<state::job_key> job_behind(const address& where) const {
    if (where.kind == evaluations_) return job::parse_key(evaluation::job_key_of(where.key));
    if (where.kind != deployments_) return std::nullopt;
    const auto record = records_.find_by_id<pb::Deployment>(where.key);
    return record ? std::optional(state::job_of(*record)) : std::nullopt;
  }

  const context& agent_;
  const state::snapshot records_;
  const int jobs_ = kind_named("job");
  const int evaluations_ = kind_named("evaluation");
  const int deployments_ = kind_named("deployment");
  const int nodes_ = kind_named("node");
  const int allocations_ = kind_named("allocation");
  mutable std::optional<std::vector<runtime::actor_status>> evaluating_;
};

}  // namespace

std::unique_ptr<scope> scope_for(const call& asked) {
  if (!asked.text("node_id").empty()) return client_scope(asked);
  auto rosters = asked.agent.leader != nullptr ? asked.agent.leader->rosters() : roster_list();
  if (rosters.empty()) refuse(fault::unavailable, "No cluster leader");
  return std::make_unique<on_leader>(asked.agent, std::move(rosters));
}

}  // namespace troupe::gateway::inspection
