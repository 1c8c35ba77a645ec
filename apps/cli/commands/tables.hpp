// Each file in this folder holds some commands and a table of them.
#pragma once

#include "apps/cli/command.hpp"

namespace troupe::cli {

struct daemons;

commands agent_commands(const daemons& start);
commands simulation_commands(const daemons& start);
commands actor_commands();
commands job_file_commands();
commands fmt_commands();
commands job_status_commands();
commands job_change_commands();
commands job_restart_commands();
commands scaling_commands();
commands raw_api_commands();
commands deployment_commands();
commands eval_commands();
commands alloc_commands();
commands alloc_exec_commands();
commands monitoring_commands();
commands alloc_file_commands();
commands node_status_commands();
commands node_change_commands();
commands node_pool_commands();
commands service_commands();
commands cluster_commands();
commands subject_commands();
commands why_commands();
commands variable_commands();
commands keyring_commands();
commands acl_commands();
commands backup_commands();
commands namespace_commands();
commands server_commands();
commands tls_commands();
commands migrate_commands();

}  // namespace troupe::cli
