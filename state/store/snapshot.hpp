#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "state/base/time.hpp"
#include "state/records.hpp"
#include "state/schema/access.pb.h"

namespace troupe::state {

// Where a scan starts and what it covers. Rows come in key order: by namespace and job first, for
// records that belong to a job, and then by revision or ID.
struct range {
  std::optional<std::string> space;  // Unset for every namespace.
  // Of the job's ID for a JobHead, the path for a Variable, the name for a NodePool or a service,
  // and else of the ID.
  std::string prefix;
  std::string from;  // The `position` of the first row wanted; empty for the start.
  bool reverse = false;
};

// One row of a scan, valid only during the call that it is passed to.
template <class Record>
struct row {
  std::string_view position;  // Opaque bytes.
  std::string_view bytes;     // The serialized record.
  shared<Record> parse() const;
};

// One instance in the service registry, valid only during the call that it is passed to.
struct service_row {
  std::string_view position;
  std::string_view space;
  std::string_view name;
  std::string_view bytes;
  // Only the IDs of the allocation, its job and its node, and this one instance in `services`. The
  // create_index is the observation's, and the modify_index that of the instance's last change.
  shared<pb::Observation> parse() const;
};

// A consistent view of what has been applied. A missing record is null.
class snapshot {
 public:
  struct transaction;
  explicit snapshot(std::unique_ptr<transaction> open);
  snapshot(snapshot&&) noexcept;
  ~snapshot();

  // The index of the last change applied, and of the last one that put or erased such a record.
  std::uint64_t index() const;
  template <class Record>
  std::uint64_t index_of() const;

  // For JobHead and ScalingHistory, and for Variable with its path as the ID.
  template <class Record>
  shared<Record> find(const job_key& job) const;
  // For JobVersion and JobSource.
  template <class Record>
  shared<Record> find(const job_key& job, std::uint64_t revision) const;
  // For Evaluation, Deployment, Placement and Observation, when the job is known.
  template <class Record>
  shared<Record> find(const job_key& job, std::string_view id) const;
  // For the same four, and for any record that belongs to no job: by its ID, or else its name.
  template <class Record>
  shared<Record> find_by_id(std::string_view id) const;
  shared<pb::SchedulerConfig> scheduler_config() const;
  shared<pb::AclToken> token_with_secret(std::string_view secret) const;

  // All of one job's JobVersion, Evaluation, Deployment, Placement or Observation records.
  template <class Record>
  std::vector<shared<Record>> all_of(const job_key& job) const;

  // For any record. Stops when `visit` returns false.
  template <class Record>
  void scan(const range& wanted, const std::function<bool(const row<Record>&)>& visit) const;

  allocation with_observation(shared<pb::Placement> placement) const;
  std::vector<allocation> allocations_of(const job_key& job) const;
  std::vector<allocation> allocations_on(std::string_view node_id) const;

  // Jobs whose head is `active`, and those whose collect_at is set and not after `now`.
  std::vector<job_key> active_jobs() const;
  std::vector<job_key> jobs_due(instant now) const;

  std::vector<shared<pb::Variable>> locked_variables() const;

  // By namespace, name and allocation. With `whole_name`, the prefix is all of the name.
  void scan_services(const range& wanted, bool whole_name,
                     const std::function<bool(const service_row&)>& visit) const;
  // Of the last change that added, changed or removed an instance.
  std::uint64_t services_index() const;

  const transaction& internals() const { return *transaction_; }

 private:
  std::unique_ptr<transaction> transaction_;
};

}  // namespace troupe::state
