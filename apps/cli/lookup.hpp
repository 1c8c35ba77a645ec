// From what a user typed, a whole ID or its start, to the one record meant. These throw `failure`
// if there is none or several, and otherwise move the call into the record's namespace.
#pragma once

#include <string>

#include "apps/cli/command.hpp"
#include "net/api.pb.h"
#include "state/schema/access.pb.h"

namespace troupe::cli {

// A job, pool or namespace whose whole name was typed wins over those with longer names.
pb::JobStub find_job(context& call, const std::string& prefix);
pb::NodePool find_pool(context& call, const std::string& prefix);
pb::Namespace find_namespace(context& call, const std::string& prefix);

pb::Allocation find_allocation(context& call, const std::string& prefix);  // As lists show it.
pb::Evaluation find_evaluation(context& call, const std::string& prefix);
pb::Deployment find_deployment(context& call, const std::string& prefix);
std::string find_node_id(context& call, const std::string& prefix);
// The agent's own node under -self, and otherwise the one that the first operand names.
std::string chosen_node_id(context& call);
std::string own_node_id(context& call);
// The one that the first operand names. Under -job, that job's newest, and a running one if any is.
pb::Allocation chosen_allocation(context& call);
// `named`, or if that is empty the allocation's only task.
std::string chosen_task(context& call, const pb::Allocation& allocation, const std::string& named);

inline std::string job_path(const std::string& id) { return "/job/" + escape(id); }

}  // namespace troupe::cli
