// Ways to find servers' addresses: DNS and Consul.
#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "actors/runtime/system.hpp"
#include "drivers/consul/connection.hpp"
#include "net/rpc/uplink.hpp"

namespace troupe::cluster {

// In the metadata of the services that a server advertises.
inline constexpr const char* region_key = "troupe_region";

using addresses = std::vector<std::string>;

// Every "IP:port" that a join address stands for. It blocks while a name is looked up.
result<addresses> resolve(const std::string& address);

// The servers that advertise `tag`: those of one region, or of all if it is empty. `done` is called
// on the HTTP client's thread.
void ask_consul(const drivers::consul::connection& way, const pb::AgentConfig& config,
                const std::string& tag, const std::string& region,
                std::function<void(result<addresses>)> done);

// For client_auto_join: tells `link` of the servers in Consul whenever it reaches none.
result<> find_servers_for(const std::shared_ptr<rpc::uplink>& link, runtime::system& timers,
                          drivers::http::client& web, const pb::AgentConfig& config);

}  // namespace troupe::cluster
