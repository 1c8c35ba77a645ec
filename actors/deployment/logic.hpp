// A deployment judges its own progress, and writes through its job.
//
//   running <-> paused
//      |-> successful | failed | cancelled
#pragma once

#include <optional>

#include "actors/deployment/protocol.hpp"
#include "state/base/time.hpp"

namespace troupe::deployment {

struct step {
  verdict given;
  std::optional<instant> wake_at;
};

step decide(const review& shown, instant now);

inline bool awaits_promotion(const pb::DeploymentGroup& group) {
  return group.desired_canaries() > 0 && !group.promoted();
}

// When a deployment in this state fails for want of progress.
std::optional<instant> next_deadline(const pb::Deployment& record);

const char* running_description(const pb::Deployment& record);

}  // namespace troupe::deployment
