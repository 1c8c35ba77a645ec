#pragma once

#include "state/records.hpp"

namespace troupe::spec {

inline bool is_batch_work(const pb::Job& job) { return state::runs_once(job.type()); }

inline bool runs_on_every_node(const pb::Job& job) { return state::runs_everywhere(job.type()); }

}  // namespace troupe::spec
