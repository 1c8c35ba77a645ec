#pragma once

#include "actors/client/attendants/attendant.hpp"

namespace troupe::client {

// Fetches a task's artifacts in order, once for all of its runs.
attendant_factory artifact_attendants();

}  // namespace troupe::client
