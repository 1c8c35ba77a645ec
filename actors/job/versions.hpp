// The commands that make or mark a job's versions.
#pragma once

#include "actors/job/turn.hpp"

namespace troupe::job {

outcome carry_out(turn& now, submit& order);
outcome carry_out(turn& now, const stop& order);
outcome carry_out(turn& now, const revert& order);
outcome carry_out(turn& now, const set_stability& order);
outcome carry_out(turn& now, const scale& order);

// Makes `spec` the current version, of a new incarnation if the job does not exist.
void install(turn& now, pb::Job spec);

// Why `spec` cannot follow the current version, if it cannot. Carries over what only servers set.
result<> prepare_successor(const turn& now, pb::Job& spec);

void mark_stable(turn& now, std::uint64_t revision, bool stable);

// The newest stable version that differs from the current one, or null.
state::shared<pb::JobVersion> revert_target(const turn& now);

// Erases the versions that are neither recent nor referred to.
void trim_versions(turn& now);
void erase_version(turn& now, const state::shared<pb::JobVersion>& version);

}  // namespace troupe::job
