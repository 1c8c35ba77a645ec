#include "tests/simulation/convergence.hpp"

#include <algorithm>
#include <set>

namespace troupe::simulation {
namespace {

using namespace std::chrono_literals;

template <class... Args>
void require(bool holds, fmt::format_string<Args...> otherwise, Args&&... args) {
  if (!holds) throw violation(fmt::format(otherwise, std::forward<Args>(args)...));
}

void check_machine(const cluster& world, const machine& which) {
  const auto stored = world.read();
  std::vector<std::string> expected;
  for (const auto& member : stored.allocations_on(which.id())) {
    if (member.finished()) continue;
    const bool held_for_node = member.placement->lost_after() < 0 && member.wanted();
    if (!which.client && held_for_node && member.status() == pb::CLIENT_UNKNOWN) continue;
    require(which.client != nullptr, "invariant 2: {} is alive on a dead machine", member.id());
    require(member.wanted() && member.status() == pb::CLIENT_RUNNING,
            "invariant 1: {} is stuck before or after running", member.id());
    expected.push_back(member.id());
  }
  if (!which.client) return;
  std::ranges::sort(expected);
  require(which.client->running() == expected, "node {} runs other than its records say",
          which.id());
  const auto record = stored.find_by_id<pb::Node>(which.id());
  require(record && record->status() == pb::NODE_READY, "node {} is not ready", which.id());
  require(!record->drain(), "node {} is draining past its deadline", which.id());
}

// Whether the deployment waits for something that only an operator or more room can give.
bool waits_for_cause(const pb::Deployment& deployment, const pb::JobHead& head) {
  if (deployment.status() == pb::DEPLOYMENT_PAUSED) return true;
  return std::ranges::any_of(deployment.task_groups(), [&](const auto& entry) {
    const auto& [name, group] = entry;
    return head.summary().at(name).queued() > 0 ||
           (group.desired_canaries() > 0 && !group.promoted() &&
            (!group.auto_promote() || deployment.task_groups_size() > 1));
  });
}

void check_job(const cluster& world, const pb::JobHead& head) {
  const auto stored = world.read();
  const auto key = state::job_of(head);
  const auto deployment = stored.find<pb::Deployment>(key, head.latest_deployment_id());
  const bool rolled_out = !deployment || deployment->job_revision() != head.revision() ||
                          deployment->status() == pb::DEPLOYMENT_SUCCESSFUL;
  if (deployment && !state::finished(deployment->status())) {
    require(waits_for_cause(*deployment, head), "invariant 1: deployment {} is stuck",
            deployment->id());
  }
  const bool runs = !head.stop() && !head.periodic() && !head.parameterized();
  const auto version = stored.find<pb::JobVersion>(key, head.revision());
  for (const auto& group : version->job().task_groups()) {
    int holders = 0;
    int outdated = 0;
    for (const auto& member : stored.allocations_of(key)) {
      if (!member.wanted() || member.placement->task_group() != group.name()) continue;
      require(runs, "{} is to run though its job is not", member.id());
      require(member.status() != pb::CLIENT_LOST, "{} is lost and not replaced", member.id());
      holders += member.placement->role() == pb::ROLE_HOLDER ? 1 : 0;
      outdated += member.status() != pb::CLIENT_UNKNOWN && !member.finished() &&
                          member.placement->job_revision() != head.revision()
                      ? 1
                      : 0;
    }
    if (!runs || !rolled_out || state::runs_everywhere(head.type())) continue;
    const bool queued = head.summary().at(group.name()).queued() > 0;
    require(holders == group.count() || (queued && holders < group.count()),
            "job {} has {} of {} holders", head.id(), holders, group.count());
    require(outdated == 0 || queued, "job {} still runs an old version", head.id());
  }
}

// An evaluation that nothing called for must find nothing to do, or else a wake-up was missed.
void check_nothing_missed(cluster& world, const pb::JobHead& head) {
  const auto key = state::job_of(head);
  if (head.purged() || head.periodic() || head.parameterized() || head.type() == "sysbatch") return;
  const auto members = world.read().allocations_of(key);
  // For a system job, an evaluation is also how an operator retries what has failed.
  const auto failed = [](const auto& one) {
    return one.wanted() && one.status() == pb::CLIENT_FAILED;
  };
  if (head.type() == "system" && std::ranges::any_of(members, failed)) return;
  const auto index = world.read().index();
  world.order(head.id(), job::evaluate{});
  for (const auto& member : world.read().allocations_of(key)) {
    require(member.placement->modify_index() <= index,
            "invariant 1: job {} was waiting for nothing, as {} shows", head.id(), member.id());
  }
}

}  // namespace

void check_converged(cluster& world) {
  world.check(state::settled::yes);
  for (const auto& which : world.machines()) check_machine(world, which);
  const auto heads = all<pb::JobHead>(world);
  for (const auto& head : heads) check_job(world, *head);
  for (const auto& head : heads) check_nothing_missed(world, *head);
}

void check_collectable(cluster& world) {
  for (const auto& head : all<pb::JobHead>(world)) world.order(head->id(), job::stop{});
  world.run_for(brisk_settings().job_gc_threshold + 3s);
  world.check(state::settled::yes);
  const auto heads = all<pb::JobHead>(world);
  require(heads.empty(), "invariant 7: job {} was never collected",
          heads.empty() ? "" : heads[0]->id());
  require(all<pb::JobVersion>(world).empty() && all<pb::ScalingHistory>(world).empty(),
          "invariant 7: a collected job left records behind");
  for (const auto& node : all<pb::Node>(world)) {
    require(node->status() == pb::NODE_READY, "invariant 7: node {} was never collected",
            node->id());
  }
  for (const auto* kind : {"job", "evaluation", "deployment", "allocation"}) {
    const auto left = world.actors_of(kind);
    require(left.empty(), "the {} actor {} never retired", kind, left.empty() ? "" : left[0].key);
  }
}

}  // namespace troupe::simulation
