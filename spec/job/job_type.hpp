#pragma once

#include "state/schema/job.pb.h"

namespace troupe::spec {

inline bool is_batch_work(const pb::Job& job) {
  return job.type() == "batch" || job.type() == "sysbatch";
}

inline bool runs_on_every_node(const pb::Job& job) {
  return job.type() == "system" || job.type() == "sysbatch";
}

}  // namespace troupe::spec
