// What the API may ask of a job. Each is answered once what it changed is durable.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "actors/runtime/receipt.hpp"
#include "state/records.hpp"

namespace troupe::job {

struct submit {
  pb::Job job;  // As spec::admit leaves it.
  std::optional<pb::JobSubmission> source;
  std::optional<std::uint64_t> check_index;
  bool preserve_counts = false;
  int eval_priority = 0;  // 0 for the job's own.
};

struct stop {
  bool purge = false;
  bool no_shutdown_delay = false;
  int eval_priority = 0;
};

struct evaluate {
  bool force_reschedule = false;
  std::string node_id;  // Set if it is asked on a node's account.
};

struct revert {
  std::uint64_t version = 0;
  std::optional<std::uint64_t> prior_version;
};

struct set_stability {
  std::uint64_t version = 0;
  bool stable = false;
};

struct scale {
  pb::ScalingEvent event;  // With group, and any of count, message, error and meta.
  std::optional<std::uint64_t> check_index;
};

struct dispatch {
  std::map<std::string, std::string> meta;
  std::string payload;
  std::string idempotency_token;
  std::string id_prefix;
  int priority = 0;
};

struct force_launch {};

struct stop_allocation {
  std::string id;
  bool no_shutdown_delay = false;
};

struct promote {
  std::vector<std::string> groups;  // Empty for all.
};
struct abandon {};
struct pause {
  bool paused = true;
};
struct set_health {
  std::vector<std::string> healthy;
  std::vector<std::string> unhealthy;
};

struct steer {
  std::string deployment_id;
  std::variant<promote, abandon, pause, set_health> action;
};

struct command {
  std::variant<submit, stop, evaluate, revert, set_stability, scale, dispatch, force_launch,
               stop_allocation, steer>
      action;
  runtime::reply<runtime::receipt> reply;
};

struct group_updates {
  int ignore = 0;
  int place = 0;
  int migrate = 0;
  int stop = 0;
  int in_place = 0;
  int destructive = 0;
  int canary = 0;
  int preemptions = 0;
};

struct preview {
  state::shared<pb::JobVersion> current;  // Null for a new job.
  std::uint64_t job_modify_index = 0;
  std::map<std::string, group_updates> updates;
  std::map<std::string, pb::PlacementMetrics> failures;
  std::vector<pb::Preemption> preempted;
};

// What submitting the job would do. It changes nothing.
struct plan {
  pb::Job job;
  runtime::reply<preview> reply;
};

}  // namespace troupe::job
