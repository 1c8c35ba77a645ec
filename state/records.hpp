// The names of records, and the questions about them that every layer asks.
#pragma once

#include <compare>
#include <memory>
#include <string>
#include <string_view>

#include "state/schema/records.pb.h"

namespace troupe::state {

// An appended record never changes, so actors share it instead of copying it.
template <class Record>
using shared = std::shared_ptr<const Record>;

struct job_key {
  std::string space;  // The namespace.
  std::string id;
  auto operator<=>(const job_key&) const = default;
};

template <class Record>
job_key job_of(const Record& record) {
  return {record.namespace_(), record.job_id()};
}
inline job_key job_of(const pb::JobHead& head) { return {head.namespace_(), head.id()}; }

constexpr bool finished(pb::ClientStatus status) {
  return status == pb::CLIENT_COMPLETE || status == pb::CLIENT_FAILED || status == pb::CLIENT_LOST;
}
constexpr bool finished(pb::EvalStatus status) {
  return status != pb::EVAL_PENDING && status != pb::EVAL_BLOCKED;
}
constexpr bool finished(pb::DeploymentStatus status) {
  return status != pb::DEPLOYMENT_RUNNING && status != pb::DEPLOYMENT_PAUSED;
}

// For a job's type: whether it runs on every node, and whether it runs to completion.
constexpr bool runs_everywhere(std::string_view type) {
  return type == "system" || type == "sysbatch";
}
constexpr bool runs_once(std::string_view type) { return type == "batch" || type == "sysbatch"; }

inline bool takes_work(const pb::Node& node) {
  return node.status() == pb::NODE_READY && node.scheduling_eligibility() == pb::ELIGIBLE;
}

// Null if the job has no such group.
const pb::TaskGroup* find_group(const pb::Job& job, std::string_view name);

// The start of an ID, which is how people are shown it.
inline constexpr std::size_t short_id_size = 8;
inline std::string short_id(std::string_view id) {
  return std::string(id.substr(0, short_id_size));
}

// Such as "web.app[0]".
std::string name_of(const pb::Placement& placement);

// An allocation's two records.
struct allocation {
  shared<pb::Placement> placement;
  shared<pb::Observation> observation;  // Null until something has been observed.

  const std::string& id() const { return placement->id(); }
  const pb::Observation& observed() const {
    return observation ? *observation : pb::Observation::default_instance();
  }
  pb::ClientStatus status() const { return observed().client_status(); }
  bool finished() const { return state::finished(status()); }
  bool wanted() const { return placement->desired_status() == pb::DESIRED_RUN; }

  // The verdict on its current health watch; null if there is no watch or no verdict yet.
  const pb::HealthVerdict* verdict() const;
};

}  // namespace troupe::state
