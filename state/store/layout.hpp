// Where records lie in the LMDB file. Changing any of this changes the format version.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "state/records.hpp"
#include "state/store/database.hpp"
#include "state/store/store.hpp"

namespace troupe::state {

struct store::tables {
  std::unique_ptr<lmdb::database> file;
  std::filesystem::path folder;
};

struct snapshot::transaction : lmdb::transaction {};

namespace layout {

// Version 1 lacks the tables from `variables` on, and version 2 those from `namespaces` on, with
// all that they hold. Opening a file adds them. Version 4 has the same tables as 3, and a write
// log.
constexpr std::uint64_t format_version = 4;
// The last version that changed the tables, which is what an image of them depends on.
constexpr std::uint64_t image_version = 3;

// Log entries name tables by these numbers, so new ones go last. JOB is namespace, NUL, job ID.
enum table : std::uint8_t {
  raft_log,             // entry number -> entry; this server's own
  raft_state,           // name -> value; this server's own
  indexes,              // a table's name, or last_change -> the index of its last change
  heads,                // JOB
  versions,             // JOB NUL revision
  sources,              // JOB NUL revision
  scaling,              // JOB
  evaluations,          // JOB NUL ID
  deployments,          // JOB NUL ID
  placements,           // JOB NUL ID
  observations,         // JOB NUL ID
  nodes,                // ID
  pools,                // name
  settings,             // scheduler_key
  evaluation_jobs,      // ID -> JOB
  deployment_jobs,      // ID -> JOB
  allocation_jobs,      // ID -> JOB
  allocations_by_node,  // node ID NUL ID -> JOB
  active_jobs,          // JOB -> nothing
  due_jobs,             // JOB -> collect_at
  variables,            // namespace NUL path
  locked_variables,     // namespace NUL path -> nothing
  root_keys,            // ID
  vault_accessors,      // ID
  services,             // namespace NUL name NUL allocation ID NUL ordinal -> see service_row
  namespaces,           // name
  acl_policies,         // name
  acl_roles,            // ID
  acl_tokens,           // accessor ID
  token_secrets,        // secret -> accessor ID
  acl_bootstrap,        // "acl"
  servers,              // name.region
  staged_image,         // whose, number -> a chunk of an image that is not complete yet
};

constexpr std::array<std::string_view, staged_image + 1> table_names = {
    "raft_log",        "raft_state",
    "indexes",         "heads",
    "versions",        "sources",
    "scaling",         "evaluations",
    "deployments",     "placements",
    "observations",    "nodes",
    "pools",           "settings",
    "evaluation_jobs", "deployment_jobs",
    "allocation_jobs", "allocations_by_node",
    "active_jobs",     "due_jobs",
    "variables",       "locked_variables",
    "root_keys",       "vault_accessors",
    "services",        "namespaces",
    "acl_policies",    "acl_roles",
    "acl_tokens",      "token_secrets",
    "acl_bootstrap",   "servers",
    "staged_image"};

constexpr std::string_view last_change = "*";
constexpr std::string_view scheduler_key = "scheduler";

enum class keyed { by_job, by_job_and_revision, by_job_and_id, by_name };

struct home {
  table records;
  keyed key;
  table jobs = indexes;  // With keyed::by_job_and_id, the table that gives an ID's job.
};

template <class Record>
extern const home home_of;
template <>
inline constexpr home home_of<pb::JobHead>{heads, keyed::by_job};
template <>
inline constexpr home home_of<pb::ScalingHistory>{scaling, keyed::by_job};
template <>
inline constexpr home home_of<pb::JobVersion>{versions, keyed::by_job_and_revision};
template <>
inline constexpr home home_of<pb::JobSource>{sources, keyed::by_job_and_revision};
template <>
inline constexpr home home_of<pb::Evaluation>{evaluations, keyed::by_job_and_id, evaluation_jobs};
template <>
inline constexpr home home_of<pb::Deployment>{deployments, keyed::by_job_and_id, deployment_jobs};
template <>
inline constexpr home home_of<pb::Placement>{placements, keyed::by_job_and_id, allocation_jobs};
template <>
inline constexpr home home_of<pb::Observation>{observations, keyed::by_job_and_id, allocation_jobs};
template <>
inline constexpr home home_of<pb::Node>{nodes, keyed::by_name};
template <>
inline constexpr home home_of<pb::NodePool>{pools, keyed::by_name};
template <>
inline constexpr home home_of<pb::SchedulerConfig>{settings, keyed::by_name};
// A variable's path stands where a job's ID would.
template <>
inline constexpr home home_of<pb::Variable>{variables, keyed::by_job};
template <>
inline constexpr home home_of<pb::RootKey>{root_keys, keyed::by_name};
template <>
inline constexpr home home_of<pb::VaultAccessor>{vault_accessors, keyed::by_name};
template <>
inline constexpr home home_of<pb::Namespace>{namespaces, keyed::by_name};
template <>
inline constexpr home home_of<pb::AclPolicy>{acl_policies, keyed::by_name};
template <>
inline constexpr home home_of<pb::AclRole>{acl_roles, keyed::by_name};
template <>
inline constexpr home home_of<pb::AclToken>{acl_tokens, keyed::by_name};
template <>
inline constexpr home home_of<pb::AclBootstrap>{acl_bootstrap, keyed::by_name};
template <>
inline constexpr home home_of<pb::ServerRecord>{servers, keyed::by_name};

inline std::string join(std::string_view first, std::string_view second) {
  std::string key;
  key.reserve(first.size() + 1 + second.size());
  key.append(first).append(1, '\0').append(second);
  return key;
}

// What follows the first NUL.
inline std::string_view second_part(std::string_view key) { return key.substr(key.find('\0') + 1); }

inline std::string key_of(const job_key& job) { return join(job.space, job.id); }

// A NUL would let one job's key pass for another's.
inline bool nameable(const job_key& job) {
  return job.space.find('\0') == std::string::npos && job.id.find('\0') == std::string::npos;
}

}  // namespace layout
}  // namespace troupe::state
