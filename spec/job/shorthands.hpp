// What HCL job files may say that the schema does not.
#pragma once

#include "spec/hcl/decoder.hpp"
#include "state/schema/job.pb.h"

namespace troupe::spec {

// A job's `id`, and an operator written as an attribute: `version = ">= 1.2"`.
hcl::extra_keys job_shorthands(hcl::dialect style);

// Moves decoded blocks to where the API has them, and fills the defaults of parsing.
void expand_shorthands(pb::Job& job, hcl::evaluator& values);

// Where Nomad's older parser gives other results for the same text.
void adjust_for_hcl1(pb::Job& job);

}  // namespace troupe::spec
