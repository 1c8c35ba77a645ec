// Job files in JSON, with or without the "Job" wrapper.
#pragma once

#include "spec/hcl/outline.hpp"
#include "state/schema/job.pb.h"

namespace troupe::spec {

// Reports or throws what is wrong.
void read_json_job(const hcl::source& file, hcl::diagnostics& problems, pb::Job& job);

// With the names that HCL has, as checks use those. Reports the unknown keys that hold something.
hcl::outline outline_of_json_job(const hcl::source& file, hcl::diagnostics& problems);

}  // namespace troupe::spec
