#include "actors/evaluation/reconcile.hpp"

#include <algorithm>

#include "actors/deployment/logic.hpp"

namespace troupe::evaluation {
namespace {

bool of_this_incarnation(const brief& given, const state::allocation& member) {
  return member.placement->job_revision() >= given.first_revision;
}

bool needs_deployment(const brief& given) {
  const auto& job = given.current->job();
  return given.first_of_revision && job.type() == "service" &&
         std::ranges::any_of(job.task_groups(), [](const auto& group) {
           return rolls_out(group) && group.count() > 0;
         });
}

pb::Deployment new_deployment(const brief& given, entropy& random) {
  pb::Deployment record;
  record.set_id(random.uuid());
  record.set_namespace_(given.job.space);
  record.set_job_id(given.job.id);
  record.set_job_version(given.current->job().version());
  record.set_job_revision(given.current->revision());
  record.set_eval_priority(given.current->job().priority());
  return record;
}

}  // namespace

std::vector<state::shared<pb::Placement>> to_survey(const brief& given) {
  std::vector<state::shared<pb::Placement>> doubtful;
  if (given.stopped) return doubtful;
  for (const auto& member : given.allocations) {
    if (member.wanted() && of_this_incarnation(given, member) &&
        state::find_group(given.current->job(), member.placement->task_group()) != nullptr) {
      doubtful.push_back(member.placement);
    }
  }
  // Those that are up to date go first, as they have first claim under the distinct constraints.
  const auto outdated = std::ranges::stable_partition(doubtful, [&](const auto& placement) {
    return placement->job_revision() == given.current->revision();
  });
  if (outdated.empty() && !state::runs_everywhere(given.current->job().type())) doubtful.clear();
  return doubtful;
}

intent reconcile(const brief& given, const std::set<std::string>& misfits, instant now,
                 entropy& random) {
  intent out;
  const auto& job = given.current->job();
  std::map<std::string, members> by_group;
  if (!given.stopped) {
    for (const auto& group : job.task_groups()) {
      if (group.count() > 0 || !state::runs_everywhere(job.type())) by_group[group.name()];
    }
  }
  for (const auto& member : given.allocations) {
    const auto group = by_group.find(member.placement->task_group());
    if (group != by_group.end() && of_this_incarnation(given, member)) {
      group->second.push_back(&member);
    } else if (member.wanted()) {
      out.halt(member, given.stopped ? reason::job_stopped : reason::not_needed);
    }
  }
  if (given.stopped) return out;

  const pb::Deployment* rollout = nullptr;
  if (needs_deployment(given)) {
    rollout = &out.deployment.emplace(new_deployment(given, random));
  } else if (given.deployment && given.deployment->job_revision() == given.current->revision()) {
    rollout = given.deployment.get();
  }
  for (const auto& group : job.task_groups()) {
    if (!by_group.contains(group.name())) continue;
    group_view view(given, group, misfits, now, out);
    if (state::runs_everywhere(job.type())) {
      reconcile_everywhere(view, by_group[group.name()]);
    } else {
      reconcile_counted(view, by_group[group.name()], rollout);
    }
  }
  if (out.deployment) {
    out.deployment->set_status_description(deployment::running_description(*out.deployment));
  }
  return out;
}

}  // namespace troupe::evaluation
