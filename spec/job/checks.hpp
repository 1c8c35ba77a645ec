// The parts of admit(). Each takes a canonical job, or a block of one.
#pragma once

#include "spec/schema/findings.hpp"
#include "state/schema/job.pb.h"

namespace troupe::spec {

// Constraints, affinities and spreads.
void check_rules(const pb::Job& job, findings& found);
void check_rules(const pb::Job& job, const pb::TaskGroup& group, findings& found);
void check_rules(const pb::Job& job, const pb::Task& task, findings& found);

// Update, migrate, restart, reschedule, disconnect and scaling.
void check_policies(const pb::Job& job, const pb::TaskGroup& group, findings& found);
void check_restart(const pb::RestartPolicy& restart, findings& found);

// The group's ports and those of its tasks.
void check_networks(const pb::TaskGroup& group, findings& found);

// The group's volumes and its tasks' mounts.
void check_volumes(const pb::TaskGroup& group, findings& found);

void check_task(const pb::TaskGroup& group, const pb::Task& task, findings& found);

// A task's `vault` and `identity` blocks.
void check_credentials(const pb::Task& task, findings& found);
void check_workload_identity(const pb::WorkloadIdentity& identity, findings& found);

// Such as "SIGHUP", in capitals.
bool is_signal(std::string_view name);

// For a group or a task, whose name becomes that of a folder.
void check_folder_name(const std::string& name, findings& found);

// For env and meta, which become a process's environment.
void check_environment(std::string_view block,
                       const google::protobuf::Map<std::string, std::string>& entries,
                       findings& found);

}  // namespace troupe::spec
