// A job writes its versions, placements, evaluations, deployments and summary. It runs one
// evaluation and one review of its deployment at a time, and merges what asks for more.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "actors/job/protocol.hpp"
#include "actors/leader/settings.hpp"
#include "actors/runtime/decision.hpp"
#include "state/base/entropy.hpp"

namespace troupe::job {

template <class Record>
using by_id = std::map<std::string, state::shared<Record>>;

// The evaluation in progress.
struct attempt {
  std::string key;
  std::string eval_id;
  const char* cause = nullptr;
  std::vector<std::string> covered;  // The stored evaluations that its plan will finish.
  bool superseded = false;           // The version or the deployment's course has changed since.
  std::shared_ptr<void> pass;
};

struct child {
  pb::JobStatus status = pb::JOB_PENDING;
  bool counted = false;  // It is this incarnation's, and not purged.
  bool active = false;
  std::string token;
};

struct order {
  steer wanted;
  runtime::reply<runtime::receipt> reply;
};

// The review in progress.
struct open_review {
  std::uint64_t number = 0;
  state::shared<pb::Deployment> of;
  bool with_order = false;
};

struct job {
  state::job_key key;

  // Stored.
  state::shared<pb::JobHead> head;  // Null for a job that does not exist.
  std::map<std::uint64_t, state::shared<pb::JobVersion>> versions;
  state::shared<pb::ScalingHistory> scaling;
  by_id<pb::Evaluation> open_evaluations;
  by_id<pb::Evaluation> closed_evaluations;
  by_id<pb::Deployment> deployments;
  std::map<std::string, state::allocation> allocations;

  // Counted from the records, at constant cost for each message.
  int unfinished = 0;
  int unfinished_wanted = 0;
  std::map<std::string, deployment::tally> progress;  // Of the latest deployment, by group.
  std::map<std::string, child> children;
  std::map<std::string, std::string> children_by_token;
  std::int64_t children_pending = 0;
  std::int64_t children_running = 0;
  std::int64_t children_active = 0;

  // Lost in a restart, after which the job evaluates and reviews afresh.
  const char* evaluation_cause = nullptr;  // Set while an evaluation is called for.
  std::optional<attempt> evaluating;
  bool awaits_admission = false;
  int broken_attempts = 0;
  bool paced = false;
  bool review_due = false;
  std::optional<open_review> reviewing;
  std::deque<order> orders;
  std::optional<std::optional<instant>> next_launch;  // Unset until worked out.
};

// What a decision may know of the world.
struct setting {
  const leader::settings& config;
  instant now;
  entropy& random;
  std::uint64_t serial = 0;  // Higher than for any earlier decision under this leader.
};

struct step : runtime::step {
  std::vector<std::pair<std::string, evaluation::message>> to_evaluations;
  std::vector<std::pair<std::string, deployment::message>> to_deployments;
  std::vector<std::pair<runtime::reply<preview>, error>> refused_plans;
  bool wants_admission = false;
  bool withdraw = false;  // End the job's standing demand at the placer.
};

// A plan whose grants the placer or a node has outlived.
struct grants_expired {
  std::string evaluation;
};

// Takes the job's stored records, and its children's heads.
step load(job& self, const std::vector<state::fact>& stored, const setting& world);
step decide(job& self, message event, const setting& world);
step decide(job& self, const grants_expired& event, const setting& world);
// Does what has fallen due, and nothing else.
step settle(job& self, const setting& world);

}  // namespace troupe::job
