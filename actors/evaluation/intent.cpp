#include "actors/evaluation/intent.hpp"

#include "actors/evaluation/policies.hpp"
#include "spec/job/impact.hpp"

namespace troupe::evaluation {

pb::Placement& intent::amend(const state::allocation& member) {
  auto& entry = edits[member.id()];
  if (!entry.before) entry = {member.placement, *member.placement};
  return entry.after;
}

void intent::halt(const state::allocation& member, const char* why) {
  auto& next = amend(member);
  next.set_desired_status(pb::DESIRED_STOP);
  next.set_desired_description(why);
  if (!member.finished() && why != reason::migrated) ++updates[next.task_group()].stop;
}

batch& intent::batch_for(const state::shared<pb::JobVersion>& version, const std::string& group) {
  // Groups are reconciled one after another, so this one's batches are the last.
  for (auto each = batches.rbegin(); each != batches.rend() && each->group == group; ++each) {
    if (each->version == version) return *each;
  }
  return batches.emplace_back(batch{.version = version, .group = group});
}

group_view::group_view(const brief& given, const pb::TaskGroup& group,
                       const std::set<std::string>& misfits, instant now, intent& out)
    : given(given),
      group(group),
      now(now),
      out(out),
      counts(out.updates[group.name()]),
      misfits_(misfits) {}

bool group_view::outdated(const state::allocation& member) const {
  return member.placement->job_revision() != given.current->revision();
}

bool group_view::must_be_replaced(const state::allocation& member) {
  if (!outdated(member)) return false;
  const auto revision = member.placement->job_revision();
  const auto [known, added] = destructive_.try_emplace(revision);
  if (added) {
    known->second = spec::is_destructive(given.versions.at(revision)->job(), given.current->job(),
                                         group.name());
  }
  return known->second || misfit(member);
}

void group_view::migrate(const state::allocation& member) {
  out.halt(member, reason::migrated);
  out.amend(member).set_migrated(true);
  ++counts.migrate;
}

bool group_view::vacate(const state::allocation& member) {
  const auto& observed = member.observed();
  if (!observed.preempted_by().empty() && !member.finished()) {
    out.halt(member, "");
    auto& next = out.amend(member);
    next.set_desired_status(pb::DESIRED_EVICT);
    next.set_desired_description("Preempted by alloc ID " + observed.preempted_by());
    next.set_preempted_by(observed.preempted_by());
  } else if (member.status() == pb::CLIENT_LOST) {
    out.halt(member, reason::lost);
  } else if (member.placement->replace_requested() && member.status() != pb::CLIENT_FAILED) {
    out.halt(member, reason::requested);
  } else if (observed.eviction() == pb::EVICTION_NOW && !member.finished()) {
    migrate(member);
  } else {
    return false;
  }
  return true;
}

void group_view::describe(pb::Placement& placement, const pb::JobVersion& version) const {
  placement.set_job_revision(version.revision());
  placement.set_job_version(version.job().version());
  placement.set_priority(version.job().priority());
  placement.set_eval_id(given.eval_id);
  placement.set_lost_after(lost_after(group));
}

pb::Placement group_view::draft(const pb::JobVersion& version) const {
  pb::Placement placement;
  placement.set_namespace_(given.job.space);
  placement.set_job_id(given.job.id);
  placement.set_task_group(group.name());
  placement.set_job_type(version.job().type());
  describe(placement, version);
  return placement;
}

bool group_view::keep(const state::allocation& member) {
  if (!outdated(member)) {
    ++counts.ignore;
    return false;
  }
  ++counts.in_place;
  describe(out.amend(member), *given.current);
  return true;
}

}  // namespace troupe::evaluation
