#pragma once

#include "net/gateway/routes.hpp"

namespace troupe::gateway {

// One for each file in resources/.
void add_acl_routes(route_table& routes);
void add_backup_routes(route_table& routes);
void add_watch_routes(route_table& routes);
void add_namespace_routes(route_table& routes);
void add_server_routes(route_table& routes);
void add_actor_routes(route_table& routes);
void add_agent_routes(route_table& routes);
void add_allocation_routes(route_table& routes);
void add_check_routes(route_table& routes);
void add_client_routes(route_table& routes);
void add_cluster_routes(route_table& routes);
void add_deployment_routes(route_table& routes);
void add_evaluation_routes(route_table& routes);
void add_event_routes(route_table& routes);
void add_exec_routes(route_table& routes);
void add_file_routes(route_table& routes);
void add_job_write_routes(route_table& routes);
void add_job_read_routes(route_table& routes);
void add_job_status_routes(route_table& routes);
void add_lacking_routes(route_table& routes);
void add_keyring_routes(route_table& routes);
void add_metric_routes(route_table& routes);
void add_monitor_routes(route_table& routes);
void add_node_routes(route_table& routes);
void add_node_pool_routes(route_table& routes);
void add_scaling_routes(route_table& routes);
void add_search_routes(route_table& routes);
void add_service_routes(route_table& routes);
void add_why_routes(route_table& routes);
void add_variable_routes(route_table& routes);

// In browse/ and openapi/.
void add_browse_routes(route_table& routes);
void add_openapi_routes(route_table& routes);

}  // namespace troupe::gateway
