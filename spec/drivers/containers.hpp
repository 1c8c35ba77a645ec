// What docker and podman tasks ask for, and what a node allows them.
#pragma once

#include <google/protobuf/struct.pb.h>
#include <optional>
#include <string>
#include <string_view>

#include "spec/schema/findings.hpp"

namespace troupe::pb {
class AgentConfig;
class DockerPlugin;
class DockerTask;
}  // namespace troupe::pb

namespace troupe::spec {

// `driver` is "docker" or "podman".
void check_container_config(const std::string& driver, const google::protobuf::Struct& config,
                            findings& found);
// From an interpolated config, in Docker's terms, with `mounts` moved to `mount`.
result<pb::DockerTask> container_config(const std::string& driver,
                                        const google::protobuf::Struct& config);

// The driver that a plugin block of this name configures, if it is one of the two.
std::optional<std::string> engine_of_plugin(std::string_view name);
// Nomad's defaults, under the older docker.* client options, under the plugin blocks.
pb::DockerPlugin engine_settings(const std::string& driver, const pb::AgentConfig& agent,
                                 findings& found);
void check_engines(const pb::AgentConfig& agent, findings& found);

}  // namespace troupe::spec
