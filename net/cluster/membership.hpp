#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "actors/runtime/reply.hpp"
#include "net/rpc/transport.hpp"
#include "state/journal/journal.hpp"

namespace troupe::gateway {
struct context;
}
namespace troupe::drivers::http {
class client;
}

namespace troupe::cluster {

// A server's dealings with other servers: finding them, forming a region, keeping its voters right
// and carrying its journal's messages. Every method is safe from any thread.
//
// It must outlive the journal and the timers. Stop it before the transport.
class membership {
 public:
  using alarm = std::function<void(const error&)>;

  // Until open(), it uses only the agent's config and timers.
  membership(gateway::context& agent, rpc::transport& wire);
  ~membership();

  state::journal::options journal_options();
  // Once the journal is open and before it starts. `stranded` is called if the server has no
  // cluster and may try no more to join one.
  result<> open(drivers::http::client& web, alarm stranded);
  // Once the transport listens.
  void start();
  void stop();

  // False, and nothing is done, unless the method is one of those between servers.
  bool accept(std::string_view method, const std::shared_ptr<rpc::stream>& over);

  // RPC addresses, the likeliest to answer first. Empty for a region that is not known.
  [[nodiscard]] std::vector<std::string> servers_of(std::string_view region) const;
  [[nodiscard]] std::vector<std::string> regions() const;  // Sorted, with this one.

  // Takes this server out of its region until it starts again. It does not lead by then.
  void leave(runtime::reply<void> done);

  struct core;
  core& internals() { return *core_; }

 private:
  std::unique_ptr<core> core_;
};

}  // namespace troupe::cluster
