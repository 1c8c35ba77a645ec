#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "actors/runtime/news.hpp"
#include "state/records.hpp"

namespace troupe::placer {

// One allocation that is wanted.
struct ask {
  std::string pinned_node;                 // This node or none, and it need not be taking new work.
  std::string preferred_node;              // This node if it fits, for a sticky disk.
  std::vector<std::string> avoided_nodes;  // Where the slot failed before: these score lower.
  // An allocation that is stopped if and only if this ask is granted. See `request::stopping`.
  std::string replaces;
};

struct group_request {
  state::shared<pb::JobVersion> version;
  std::string group;
  std::vector<ask> asks;
  // For system jobs: besides `asks`, one allocation on each node that takes work and meets the
  // constraints, but for `covered_nodes`. Nodes that fail a constraint are not failures.
  bool everywhere = false;
  std::vector<std::string> covered_nodes;
};

// Asks for nodes. What is granted is held until `release`, and what is not becomes the job's
// standing demand in place of its earlier one.
struct request {
  std::string evaluation;  // The key to answer to, which also names the hold.
  state::job_key job;
  std::uint64_t attempt = 0;  // A lower one than the job's last leaves its demand alone.
  std::vector<group_request> groups;
  // Allocations that the plan stops whatever is granted. These, and the job's allocations that
  // are stopping already, no longer count for spread, anti-affinity or the distinct constraints,
  // and a grant may take over their resources by naming them in waits_for.
  std::vector<std::string> stopping;
  bool dry_run = false;  // Hold nothing and demand nothing.
  // Wake the job whenever a node that it could run on arrives or changes, even if nothing failed.
  bool follow_nodes = false;
};

struct grant {
  // Index into group_request::asks, or -1 for one that `everywhere` gave.
  int ask = -1;
  std::uint64_t node_generation = 0;
  // With id, node_id, node_name, resources, metrics, waits_for and preempts set.
  pb::Placement placement;
};

struct group_answer {
  std::vector<grant> grants;
  int unplaced = 0;
  pb::PlacementMetrics failure;  // Every reason why, if any are unplaced.
};

struct answer {
  std::uint64_t epoch = 0;
  std::vector<group_answer> groups;  // As in the request.
};

// Asks which of these allocations could not stay on their nodes under `version`'s datacenters,
// pool, drivers and constraints. Free room and eligibility play no part.
struct survey {
  std::string evaluation;
  state::shared<pb::JobVersion> version;
  std::vector<state::shared<pb::Placement>> placements;
};

struct findings {
  std::vector<std::string> misfits;
};

// Ends an evaluation's hold. The placements that were committed have arrived as news before it.
struct release {
  std::string evaluation;
};

// Ends a job's standing demand.
struct withdraw {
  state::job_key job;
};

// The news holds Node, Placement, Observation, NodePool and SchedulerConfig records.
using message = std::variant<runtime::news, request, survey, release, withdraw>;

}  // namespace troupe::placer
