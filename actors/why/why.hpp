// Follows what something waits for to its root causes. It only reads, and decides from the stored
// records, so it answers however the actors are doing.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "actors/why/why.pb.h"
#include "state/base/result.hpp"
#include "state/store/snapshot.hpp"

namespace troupe::why {

enum class kind : std::uint8_t { job, allocation, evaluation, deployment, node };

struct subject {
  kind is = kind::job;
  std::string space;  // Of a job.
  std::string id;
};

// What the asker may be told of.
struct sight {
  std::function<bool(std::string_view space)> sees_jobs = [](std::string_view) { return true; };
  bool sees_nodes = true;
};

// The one thing whose ID starts with `prefix`. A job's whole ID wins over any other match.
// `space` is unset for every namespace, and `only` is empty or names a kind.
result<subject> find_subject(const state::snapshot& records,
                             const std::optional<std::string>& space, const std::string& prefix,
                             std::string_view only, const sight& asker = {});

using placement_failures = std::map<std::string, pb::PlacementMetrics>;  // By group.

// What the records cannot tell.
struct testimony {
  std::map<std::string, result<pb::NodeWaits>> waits;  // By allocation.
  // As the placer sees it now. A blocked evaluation holds them as they were when it last ran.
  std::map<state::job_key, placement_failures> failures;
  // What is wrong with the actor of this kind and key, if anything is.
  std::function<std::optional<std::string>(std::string_view, const std::string&)> trouble;
};

// The testimony that would have made an explanation better.
struct questions {
  std::set<std::string> allocations;
  std::set<state::job_key> jobs;
};

struct finding {
  pb::Explanation explanation;
  questions open;
};

result<finding> explain(const state::snapshot& records, const subject& asked,
                        const testimony& heard, instant now, const sight& asker = {});

}  // namespace troupe::why
