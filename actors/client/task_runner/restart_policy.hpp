#pragma once

#include <optional>
#include <string>

#include "actors/client/local.pb.h"
#include "state/base/entropy.hpp"
#include "state/base/time.hpp"

namespace troupe::client::task_runner {

struct restart_verdict {
  std::optional<duration> delay;  // Unset if the task has failed for good.
  std::string reason;
};

// Counts one more attempt in `record`, and says what follows.
restart_verdict count_attempt(pb::LocalTask& record, const pb::RestartPolicy& policy, instant now,
                              entropy& random);

}  // namespace troupe::client::task_runner
