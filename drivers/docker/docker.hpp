// The docker and podman drivers.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "drivers/task/driver.hpp"

namespace troupe::pb {
class AgentConfig;
}

namespace troupe::drivers {

struct docker_settings {
  std::string driver;  // "docker" or "podman".
  std::string node_id;
  std::filesystem::path state_folder;  // Made if missing.
  double core_mhz = 0;
  // Whether the client still has a use for a task's container, or with no task, for an allocation's
  // network. Called on any thread, until the driver is closed.
  std::function<bool(const std::string& allocation, const std::string& task)> is_wanted;
};

// It dials the engine only once its fingerprint is watched, or a call needs to.
result<std::unique_ptr<driver>> make_docker(docker_settings settings, const pb::AgentConfig& agent);

}  // namespace troupe::drivers
