// Compares what a job wants with what it has. Pure: the same brief gives the same intent.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "actors/evaluation/intent.hpp"
#include "state/base/entropy.hpp"

namespace troupe::evaluation {

// The allocations about which the reconciler must know whether their nodes still suit the job.
std::vector<state::shared<pb::Placement>> to_survey(const brief& given);

intent reconcile(const brief& given, const std::set<std::string>& misfits, instant now,
                 entropy& random);

using members = std::vector<const state::allocation*>;

// A group of a service or batch job. `deployment` is the current version's, or null; one that
// view.out holds is new, and gets this group's entry.
void reconcile_counted(group_view& view, const members& all, const pb::Deployment* deployment);

// A group of a system or sysbatch job.
void reconcile_everywhere(group_view& view, const members& all);

inline bool rolls_out(const pb::TaskGroup& group) { return group.update().max_parallel() > 0; }

inline bool healthy(const state::allocation& member) {
  return member.verdict() != nullptr && member.verdict()->healthy();
}

}  // namespace troupe::evaluation
