#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "drivers/host/settings.hpp"
#include "spec/config/agent.pb.h"
#include "state/base/time.hpp"
#include "state/schema/records.pb.h"

namespace troupe::client {

// The agent config's `client` block and `raw_exec` plugin, with Nomad's defaults.
struct settings {
  std::string name;  // The host's name if empty.
  std::string region = "global";
  std::string datacenter = "dc1";
  std::string node_class;
  std::string node_pool = "default";
  std::string http_address;  // As advertised, such as "10.0.0.7:4646".
  bool tls_enabled = false;
  std::map<std::string, std::string> meta;

  std::filesystem::path state_dir;  // By default DATA_DIR/client. Made if missing.
  std::filesystem::path alloc_dir;  // By default DATA_DIR/alloc. Made if missing.

  drivers::host_settings host;
  bool raw_exec_enabled = false;
  std::map<std::string, std::string> options;  // spec/config has checked their names.
  duration max_kill_timeout = std::chrono::seconds(30);

  duration gc_interval = std::chrono::minutes(1);
  int gc_max_allocs = 50;
  double gc_disk_usage_threshold = 80;  // Percent.
  double gc_inode_usage_threshold = 70;

  // Only its deadline (negative for `force`) and ignore_system_jobs are read.
  std::optional<pb::DrainStrategy> drain_on_shutdown;
  // How long a new allocation waits for its predecessor's data from another node.
  duration migrate_deadline = std::chrono::minutes(10);

  // The whole config, from which drivers and attendants read their own blocks.
  pb::AgentConfig agent;
};

}  // namespace troupe::client
