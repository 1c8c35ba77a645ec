#pragma once

#include <algorithm>
#include <atomic>
#include <thread>

#include "actors/client/client.hpp"
#include "actors/leader/server.hpp"
#include "net/gateway/reply_cache.hpp"
#include "net/gateway/topics.hpp"
#include "net/workers.hpp"
#include "spec/config/agent.pb.h"

namespace troupe::rpc {
class switchboard;
class uplink;
}  // namespace troupe::rpc
namespace troupe::cluster {
class membership;
}

namespace troupe::gateway {

class audit_log;
class authority;
class event_log;
class log_tap;
class signpost;

// The parts of the agent that requests reach. Set them before the first request.
struct context {
  pb::AgentConfig config;
  runtime::system* timers = nullptr;
  log_tap* log = nullptr;
  std::shared_ptr<signpost> routing;
  std::shared_ptr<authority> access;
  std::shared_ptr<audit_log> audit;  // Null if the agent keeps none.

  // Null unless the agent is a server.
  state::store* store = nullptr;
  state::journal* journal = nullptr;
  leader::server* leader = nullptr;
  rpc::switchboard* switchboard = nullptr;
  cluster::membership* members = nullptr;
  event_log* events = nullptr;  // Also null if the config turns the event broker off.

  // Null unless it is a client.
  client::client* client = nullptr;
  // Null unless it is a client or a gateway.
  rpc::uplink* uplink = nullptr;

  subscriptions changes;  // Feed it from the journal.
  reply_cache replies;
  net::workers workers{std::clamp(std::thread::hardware_concurrency(), 3U, 16U)};
  net::workers transfers{2};  // For disks and snapshots, which hold a thread for long.
  std::atomic<bool> stopping = false;

  // Ends the work in progress. Call it once no more requests can come.
  void stop() {
    stopping = true;
    workers.stop();
    transfers.stop();
  }
};

}  // namespace troupe::gateway
