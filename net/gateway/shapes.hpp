// From stored records to the objects that Nomad's API shows.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "net/api.pb.h"
#include "state/store/snapshot.hpp"

namespace troupe::gateway {

// Null if the job is missing or purged.
state::shared<pb::JobHead> live_head(const state::snapshot& records, const state::job_key& job);
state::shared<pb::JobVersion> current_version(const state::snapshot& records,
                                              const pb::JobHead& head);

pb::Job job_shape(const pb::JobVersion& version, const pb::JobHead& head);
pb::JobSummary summary_shape(const pb::JobHead& head);
pb::JobStub job_stub(const pb::JobHead& head);
// Those of the current versions of these jobs.
std::vector<pb::ScalingPolicy> scaling_policies(const state::snapshot& records,
                                                const state::range& jobs);

// With the older Resources and Reserved, and without the secret.
pb::Node node_shape(const pb::Node& node);

std::uint64_t modify_index_of(const state::allocation& joined);
// What lists show.
pb::Allocation allocation_stub(const state::allocation& joined);

// Adds what only an allocation's job version knows. It reads each version once.
class allocation_shaper {
 public:
  explicit allocation_shaper(const state::snapshot& records) : records_(records) {}

  pb::Allocation with_resources(const state::allocation& joined);
  pb::Allocation without_job(const state::allocation& joined);
  pb::Allocation whole(const state::allocation& joined);
  // The same without copying the job, so it must not outlive this.
  state::shared<pb::Allocation> whole_briefly(const state::allocation& joined);

 private:
  pb::Job& job_of(const pb::Placement& placement);

  const state::snapshot& records_;
  std::map<std::pair<state::job_key, std::uint64_t>, pb::Job> jobs_;
};

}  // namespace troupe::gateway
