#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "state/base/time.hpp"
#include "state/records.hpp"

namespace troupe::keyring {
class safe;
}
namespace troupe::vault {
struct settings;
}

namespace troupe::leader {

// Named as in the agent config's `server` block.
struct settings {
  std::string region = "global";
  duration min_heartbeat_ttl = std::chrono::seconds(10);
  duration heartbeat_grace = std::chrono::seconds(10);
  duration failover_heartbeat_ttl = std::chrono::minutes(5);
  duration job_gc_threshold = std::chrono::hours(4);
  duration eval_gc_threshold = std::chrono::hours(1);
  duration batch_eval_gc_threshold = std::chrono::hours(24);
  duration deployment_gc_threshold = std::chrono::hours(1);
  duration node_gc_threshold = std::chrono::hours(24);
  int job_tracked_versions = 6;
  int max_pending_dispatches = 250000;  // Of one job.
  bool builtin_services = false;        // default_service_provider is "nomad".
  std::optional<pb::SchedulerConfig> default_scheduler_config;
  duration root_key_rotation_threshold = std::chrono::hours(720);
  duration root_key_gc_threshold = std::chrono::hours(1);

  bool acl_enabled = false;
  duration acl_token_gc_threshold = std::chrono::hours(1);
  duration token_min_expiration_ttl = std::chrono::minutes(1);
  duration token_max_expiration_ttl = std::chrono::hours(24);
  std::string authoritative_region;  // Empty if it is this one.

  std::function<std::vector<std::string>()> servers;  // For Welcome. It may be null.
  std::shared_ptr<keyring::safe> keys;                // With none, the server keeps no variables.
  std::shared_ptr<const vault::settings> vault;       // Null unless Vault is enabled.
};

}  // namespace troupe::leader
