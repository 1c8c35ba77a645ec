#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "drivers/base/account.hpp"
#include "state/records.hpp"

namespace troupe::drivers {

using variables = std::map<std::string, std::string>;

// What a task sees of the node's files. Where it is isolated, its own folders are /alloc, /local
// and /secrets, and it inherits nothing from the agent's environment.
enum class isolation : std::uint8_t {
  none,
  system_folders,
  image,  // Its user is the image's to look up.
};

struct host_mount {
  std::filesystem::path source;
  std::string destination;
  bool read_only = false;
  std::string propagation;
  std::string selinux_label;
};

// The network namespace that an allocation's tasks share.
struct group_network {
  std::filesystem::path handle;  // For setns(2).
  std::string hostname;
  pb::NetworkStatus status;
};

// A task whose text has been interpolated.
struct launch {
  google::protobuf::Struct config;
  variables environment;
  std::optional<account> user;
  std::filesystem::path allocation_folder;
  pb::LogConfig logs;
  std::vector<host_mount> volumes;
  state::shared<group_network> network;  // Null on the node's own network.
  std::optional<pb::DnsConfig> dns;
  pb::GrantedTask granted;

  // As they were written.
  state::shared<pb::Node> node;
  state::shared<pb::Placement> placement;
  state::shared<pb::Job> job;
  state::shared<pb::Task> task;
};

}  // namespace troupe::drivers
