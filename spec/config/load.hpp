// From config files and flags to the settings that an agent runs with.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "spec/config/agent.pb.h"
#include "spec/template/interfaces.hpp"
#include "state/base/result.hpp"

namespace troupe::spec {

struct agent_sources {
  // Server and client with raw_exec, on loopback. Its data_dir is `dev_data_dir` unless one is set.
  bool dev = false;
  std::filesystem::path dev_data_dir;
  // Files, and folders whose .hcl and .json files are read in name order. Later ones win.
  std::vector<std::filesystem::path> paths;
  pb::AgentConfig flags;  // Wins over the files.
  std::string host_name;
  std::string private_address;  // Advertised if 0.0.0.0 is bound. Empty if the machine has none.
  // For address templates. Unset if the config is meant for another machine.
  std::optional<std::vector<templating::interface_address>> interfaces;
};

struct agent_settings {
  pb::AgentConfig config;            // With the defaults that agent.proto lists.
  std::vector<std::string> notices;  // One log line each.
};

// Merges, fills defaults and checks, which includes refusing a config that is unsafe to start.
// The error lists every problem.
result<agent_settings> load_agent_config(const agent_sources& sources);

}  // namespace troupe::spec
