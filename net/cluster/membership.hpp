#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "actors/runtime/reply.hpp"
#include "net/rpc/transport.hpp"
#include "state/journal/peers.hpp"

namespace troupe::gateway {
struct context;
}

namespace troupe::cluster {

// A server's dealings with other servers: finding them, forming a region, keeping its voters right
// and carrying its journal's messages. Every method is safe from any thread.
class membership {
 public:
  // Until start(), it uses only the agent's config and timers.
  membership(gateway::context& agent, rpc::transport& wire);
  ~membership();

  state::peer_link& link();
  // Once the journal is open and before it starts, so that this can listen to it.
  result<> start();
  void stop();

  // For the methods of servers, in net/rpc/methods.hpp.
  void accept(std::string_view method, const std::shared_ptr<rpc::stream>& over);

  // RPC addresses, the likeliest to answer first. Empty for a region that is not known.
  [[nodiscard]] std::vector<std::string> servers_of(std::string_view region) const;
  [[nodiscard]] std::vector<std::string> regions() const;  // Sorted, with this one.

  // Takes this server out of its region for good. It does not lead by then, unless it is alone.
  void leave(runtime::reply<void> done);

  struct core;
  core& internals() { return *core_; }

 private:
  std::shared_ptr<core> core_;
};

}  // namespace troupe::cluster
