#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "actors/job/commands.hpp"
#include "actors/placer/protocol.hpp"
#include "state/base/time.hpp"
#include "state/records.hpp"

namespace troupe::evaluation {

// A job's records at one moment: all that an evaluation may consider.
struct brief {
  state::job_key job;
  std::string eval_id;
  std::uint64_t attempt = 0;
  state::shared<pb::JobVersion> current;
  std::map<std::uint64_t, state::shared<pb::JobVersion>> versions;
  std::uint64_t first_revision = 0;
  bool stopped = false;
  bool first_of_revision = false;  // No plan has been committed for `current` yet.
  bool retry_failed = false;       // An operator asked, so failed system allocations start again.
  std::vector<state::allocation> allocations;
  state::shared<pb::Deployment> deployment;  // The latest, finished or not.
};

// A finished allocation that is replaced only from `until` on.
struct delay {
  std::string allocation_id;
  instant until;
};

struct edit {
  state::shared<pb::Placement> before;  // The plan is stale unless this is still the job's record.
  pb::Placement after;
};

struct plan {
  std::string evaluation;
  std::optional<std::uint64_t> placer_epoch;              // Unset if the placer was not asked.
  std::map<std::string, std::uint64_t> node_generations;  // Of the nodes that were granted.
  std::vector<pb::Placement> placed;
  std::vector<edit> edits;
  std::vector<delay> delays;
  std::optional<pb::Deployment> deployment;  // A new one.
  std::map<std::string, int> queued;
  std::map<std::string, pb::PlacementMetrics> failures;
  bool paced = false;  // More is to be done once allocations are healthy.
};

struct begin {
  brief given;
  // If set, nothing is held or committed, and this hears what would happen.
  std::optional<job::preview> preview;
  runtime::reply<job::preview> reply;
};

// The job has committed the plan, or no longer wants it.
struct dismiss {};

using message = std::variant<begin, placer::findings, placer::answer, dismiss>;

// Each attempt has an actor of its own, so that no answer to an earlier one can reach it.
std::string key_of(const brief& given);
std::string job_key_of(const std::string& key);

}  // namespace troupe::evaluation
