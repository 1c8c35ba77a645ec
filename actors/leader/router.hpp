#pragma once

#include "actors/leader/tree.hpp"

namespace troupe::leader {

// Posts the records of a change that has just been appended to the actors that care:
//
//   Node                      placer, registry
//   NodePool, SchedulerConfig placer
//   Placement                 allocation, node, placer
//   Observation               job; node, placer and Vault's issuer once finished
//   JobHead                   the job's parent
//   any record of a job       that job, if its parent wrote it
void route(tree& actors, const state::change& appended, const state::job_key* writer);

}  // namespace troupe::leader
