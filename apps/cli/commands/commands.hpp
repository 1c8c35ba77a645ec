// Each file in this folder holds some commands and a table of them.
#pragma once

#include "apps/cli/command.hpp"

namespace troupe::cli {

struct daemons;

commands agent_commands(const daemons& start);
commands job_file_commands();
commands job_status_commands();
commands job_change_commands();
commands deployment_commands();
commands eval_commands();
commands alloc_commands();
commands alloc_file_commands();
commands node_status_commands();
commands node_change_commands();
commands node_pool_commands();
commands cluster_commands();

// `troupe status` hands over to one of these.
int job_status(context& call);
int alloc_status(context& call);
int node_status(context& call);
int eval_status(context& call);
int deployment_status(context& call);

inline constexpr flag task_flag{"task", "name", "The task, instead of as the second argument."};
inline constexpr flag self_flag{"self", "", "Mean the node of the agent being talked to."};
inline constexpr flag group_flag{"group", "name",
                                 "Promote only this task group. May be given again."};
// Promotes the groups that -group names, or else all.
int promote_deployment(context& call, const std::string& id);

}  // namespace troupe::cli
