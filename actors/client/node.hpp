// How a client describes itself to the servers, and what its options mean.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "actors/client/local.pb.h"
#include "actors/client/settings.hpp"
#include "drivers/task/setup.hpp"
#include "drivers/views.pb.h"

namespace troupe::client {

bool is_enabled(const settings& configured, const std::string& driver);
bool fingerprints(const settings& configured, const std::string& subject);
drivers::task_policy task_policy_of(const settings& configured);

// With its fingerprint, but without its drivers.
result<pb::Node> describe_node(const settings& configured, const pb::LocalNode& stored);

// Notes what has been found out about Consul and Vault, and says whether any of it is news. A node
// that came back without it would lose the system jobs that need it.
bool remember_peers(pb::LocalNode& stored, const pb::Node& node);

pb::NodeMeta meta_of(const settings& configured, const pb::LocalNode& stored);
result<> change_meta(pb::LocalNode& stored, const settings& configured,
                     const std::map<std::string, std::optional<std::string>>& changes);

}  // namespace troupe::client
