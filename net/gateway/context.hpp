#pragma once

#include <algorithm>
#include <atomic>
#include <thread>

#include "actors/client/client.hpp"
#include "actors/leader/server.hpp"
#include "net/gateway/reply_cache.hpp"
#include "net/gateway/topics.hpp"
#include "net/rpc/switchboard.hpp"
#include "net/rpc/uplink.hpp"
#include "net/workers.hpp"
#include "spec/config/agent.pb.h"

namespace troupe::gateway {

class event_log;
class log_tap;

// The parts of the agent that requests reach. Set them before the first request.
struct context {
  pb::AgentConfig config;
  runtime::system* timers = nullptr;
  log_tap* log = nullptr;

  // Null unless the agent is a server.
  state::store* store = nullptr;
  state::journal* journal = nullptr;
  leader::server* leader = nullptr;
  rpc::switchboard* switchboard = nullptr;
  event_log* events = nullptr;  // Also null if the config turns the event broker off.

  // Null unless it is a client.
  client::client* client = nullptr;
  rpc::uplink* uplink = nullptr;

  subscriptions changes;  // Feed it from the journal.
  reply_cache replies;
  net::workers workers{std::clamp(std::thread::hardware_concurrency(), 3U, 16U)};
  net::workers transfers{2};  // For disks, which hold a thread for as long as their reader takes.
  std::atomic<bool> stopping = false;

  // Ends the work in progress. Call it once no more requests can come.
  void stop() {
    stopping = true;
    workers.stop();
    transfers.stop();
  }
};

}  // namespace troupe::gateway
