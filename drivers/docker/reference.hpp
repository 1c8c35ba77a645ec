// An image's name, and the credentials for its registry.
#pragma once

#include <string>
#include <string_view>

#include "spec/drivers/containers.pb.h"
#include "state/base/result.hpp"

namespace troupe::drivers::docker {

struct reference {
  std::string text;      // With no scheme, and with a tag or a digest.
  std::string registry;  // "docker.io" if it names none.
  bool is_latest = false;
};

reference read_reference(std::string_view image);

// The value of X-Registry-Auth, or nothing for none: from the task's own block, or else the node's
// config file, or else its helper. It may wait for a helper program.
result<std::string> credentials_for(const reference& image, const pb::DockerTask::Auth& own,
                                    const pb::DockerPlugin::Auth& of_node);

}  // namespace troupe::drivers::docker
