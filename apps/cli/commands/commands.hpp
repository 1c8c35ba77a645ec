// What the commands in this folder share.
#pragma once

#include "apps/cli/commands/tables.hpp"

namespace troupe::cli {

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
