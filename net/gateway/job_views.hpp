// Views of jobs and their work, which several resources show.
#pragma once

#include <functional>

#include "net/gateway/view.hpp"

namespace troupe::gateway {

// The list of jobs, or of those that are `wanted`.
page job_page(const call& asked, const state::snapshot& records,
              const std::function<bool(const pb::JobHead&)>& wanted = {});

// Those of a job's allocations that are `wanted`, oldest first.
view allocations_view(const call& asked, const state::snapshot& records, const state::job_key& job,
                      const std::function<bool(const pb::Placement&)>& wanted);

}  // namespace troupe::gateway
