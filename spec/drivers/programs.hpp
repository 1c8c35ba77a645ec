// What raw_exec, exec and java tasks ask for, and what a node allows the last two.
#pragma once

#include <google/protobuf/struct.pb.h>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "spec/drivers/capabilities.hpp"

namespace troupe::pb {
class AgentConfig;
}

namespace troupe::spec {

struct program_config {
  std::vector<std::string> words;  // For java, the first is "java".
  std::string work_dir;
  std::string pid_mode;  // "private", "host", or empty for the node's choice. So is ipc_mode.
  std::string ipc_mode;
  capability_list cap_add;
  capability_list cap_drop;
};

void check_program_config(const std::string& driver, const google::protobuf::Struct& config,
                          findings& found);
// From an interpolated config.
result<program_config> read_program_config(const std::string& driver,
                                           const google::protobuf::Struct& config);

struct isolation_rules {
  std::string pid_mode = "private";
  std::string ipc_mode = "private";
  std::optional<capability_set> allowed;
  // From the node's paths to the tasks'.
  std::map<std::string, std::string> system_folders{
      {"/bin", "/bin"},     {"/etc", "/etc"},   {"/lib", "/lib"}, {"/lib32", "/lib32"},
      {"/lib64", "/lib64"}, {"/sbin", "/sbin"}, {"/usr", "/usr"}};
};

// From the plugin blocks of "exec" or "java", and from chroot_env.
isolation_rules isolation_rules_of(const std::string& driver, const pb::AgentConfig& agent,
                                   findings& found);
// Those, and the client's cgroup_parent and host volumes.
void check_isolation(const pb::AgentConfig& agent, findings& found);

}  // namespace troupe::spec
