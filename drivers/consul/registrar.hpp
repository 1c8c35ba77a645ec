// Makes a Consul agent hold what one owner wants it to. Each service carries its owner's name in
// its meta, so Consul itself remembers whose it is, and no crash here can lose track of one.
#pragma once

#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "drivers/consul/agent_api.pb.h"
#include "drivers/consul/connection.hpp"
#include "state/records.hpp"

namespace troupe::drivers::consul {

// A check's ID must start with this, and change whenever its definition does.
inline const std::string check_prefix = "_nomad-check-";

struct wishes {
  std::string owner;
  std::vector<state::shared<pb::ConsulService>> services;
  // Whether to leave one of the owner's that is not among them. Called on another thread.
  std::function<bool(const std::string& service_id)> spares;
};

struct outcome {
  std::map<std::string, std::string> refusals;         // By service: what Consul answered.
  std::map<std::string, pb::ConsulCheckState> checks;  // As they stood before any change.
};

// Reads what Consul holds, and changes what differs. It fails if Consul cannot be reached or read.
// Like the two below, it answers on another thread, and may not once `cancel` is requested.
void synchronize(const connection& way, wishes wanted, std::stop_token cancel,
                 std::function<void(result<outcome>)> done);

void update_check(const connection& way, const std::string& check_id,
                  const pb::ConsulCheckState& state, std::stop_token cancel,
                  std::function<void(result<>)> done);

// Fails as unavailable only if Consul does not answer.
void describe_agent(const connection& way, std::stop_token cancel,
                    std::function<void(result<pb::ConsulSelf>)> done);

}  // namespace troupe::drivers::consul
