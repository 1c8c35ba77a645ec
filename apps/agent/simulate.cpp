#include <spdlog/spdlog.h>
#include <deque>

#include "actors/client/simulated_node.hpp"
#include "apps/agent/agent.hpp"
#include "apps/agent/logging.hpp"
#include "apps/agent/process.hpp"
#include "net/rpc/uplink.hpp"
#include "net/tls/credentials.hpp"

namespace troupe::agent {
namespace {

// A connection for each node would cost more than the nodes do. Each has a transport of its own, as
// Debian's gRPC searches all of a transport's open streams at every message.
constexpr std::size_t nodes_per_connection = 2'500;

}  // namespace

result<> simulate(simulation wanted) {
  if (wanted.servers.empty())
    return fail(fault::invalid, "simulated nodes need a server's address");
  prepare_process();
  if (auto logging = configure_logging({}); !logging) return logging;
  pb::AgentConfig config;
  config.set_region(wanted.region);
  *config.mutable_tls() = wanted.tls;
  const auto credentials = tls::credentials::load(config);
  if (!credentials) return fail(credentials);
  std::deque<rpc::transport> transports;
  runtime::system timers;
  std::vector<std::shared_ptr<client::simulated_node>> nodes;
  std::vector<std::shared_ptr<rpc::uplink>> links;
  std::vector<std::shared_ptr<rpc::channel>> channels;
  for (auto& record : wanted.nodes) {
    if (nodes.size() % nodes_per_connection == 0) {
      auto& transport = transports.emplace_back();
      if (*credentials) transport.secure(*credentials);
      channels.clear();
      for (const auto& server : wanted.servers) channels.push_back(transport.connect(server));
    }
    // The first one speaks for all in the log.
    links.push_back(std::make_shared<rpc::uplink>(timers, channels, !nodes.empty()));
    nodes.push_back(client::simulated_node::make(timers, std::move(record), wanted.region));
    links.back()->skip_versions();
    links.back()->start(*nodes.back(), std::nullopt);
  }
  spdlog::info("simulating {} nodes until interrupted", nodes.size());
  wait_for_signal();
  for (auto& transport : transports) transport.stop();
  return {};
}

}  // namespace troupe::agent
