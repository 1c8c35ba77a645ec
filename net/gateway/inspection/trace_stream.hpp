#pragma once

#include "net/gateway/inspection/scope.hpp"

namespace troupe::gateway::inspection {

// Answers with a line of JSON for each step, until ?limit steps are sent or the caller leaves or
// falls too far behind. A supervisor or the root stands for all of its actors.
void stream_trace(call& asked, const scope& actors, const address& subject);

}  // namespace troupe::gateway::inspection
