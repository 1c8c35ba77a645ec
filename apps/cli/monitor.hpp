// Follows work as it happens, with blocking queries. Each returns the command's exit code.
#pragma once

#include <string>

#include "apps/cli/command.hpp"

namespace troupe::cli {

inline constexpr int not_all_placed = 2;

// 0 if all is placed, not_all_placed if not, and 1 if the evaluation fails.
int follow_evaluation(context& call, const std::string& id);
// The same, and then its deployment, if it has one: 1 unless that succeeds.
int follow_rollout(context& call, const std::string& evaluation_id);
// Under -detach, prints the evaluation's ID instead. There may be no evaluation.
int follow_unless_detached(context& call, const std::string& evaluation_id);
// 0 if it succeeds. A rollback that it sets off is followed too.
int follow_deployment(context& call, const std::string& id);
// Until the drain has ended and what it stopped has exited.
int follow_drain(context& call, const std::string& node_id);

}  // namespace troupe::cli
