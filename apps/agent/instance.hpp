#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "actors/runtime/reply.hpp"
#include "apps/agent/advertiser.hpp"
#include "drivers/http/client.hpp"
#include "net/cluster/membership.hpp"
#include "net/gateway/context.hpp"
#include "net/gateway/events/log.hpp"
#include "net/http/listener.hpp"
#include "net/probes/prober.hpp"
#include "net/rpc/disk_fetcher.hpp"
#include "net/rpc/switchboard.hpp"
#include "net/rpc/uplink.hpp"
#include "spec/config/agent.pb.h"
#include "state/base/result.hpp"

namespace troupe::agent {

// A running server, client or both, with its gateway. Destroying it leaves its tasks running.
class instance {
 public:
  using alarm = std::function<void(const error&)>;

  // `broken` is called, from any thread, if the agent can no longer work and should exit.
  static result<std::unique_ptr<instance>> start(const pb::AgentConfig& config, alarm broken);

  instance() = default;
  instance(const instance&) = delete;
  instance& operator=(const instance&) = delete;
  ~instance();

  void reload_vault_token(const pb::AgentConfig& config);
  // On an error it keeps the certificates that it has.
  result<> reload_tls(const pb::AgentConfig& config);
  // Drains the node, if its config says drain_on_shutdown.
  void leave(const runtime::reply<void>& done);
  // Hands leadership over, and with `for_good` leaves the region's servers.
  void step_aside(bool for_good, const runtime::reply<void>& done);
  // Takes no more requests, and waits briefly for those in hand.
  void finish_requests();
  // For an agent in both roles: stops every task, and removes their folders.
  void clear_node(const runtime::reply<void>& done);

 private:
  result<> open_server(alarm broken);
  void follow_journal();
  void open_uplink();
  result<> open_client();
  result<> listen_for_agents();
  void join_servers();
  void collect_when_idle(const runtime::reply<void>& done);

  // Each of these may refer to those above it, so they are destroyed from the last to the first.
  std::unique_ptr<gateway::event_log> events_;
  std::shared_ptr<tls::credentials> tls_;
  std::unique_ptr<http::listener> http_;
  rpc::transport transport_;
  drivers::http::client web_;
  std::shared_ptr<const vault::settings> vault_;
  gateway::context gateway_;
  std::unique_ptr<cluster::membership> members_;
  std::unique_ptr<state::store> store_;
  std::unique_ptr<state::journal> journal_;
  std::unique_ptr<rpc::disk_fetcher> disks_;
  std::unique_ptr<rpc::switchboard> switchboard_;
  runtime::system actors_;
  std::unique_ptr<leader::server> leader_;
  std::shared_ptr<rpc::uplink> uplink_;
  std::unique_ptr<client::services::prober> prober_ = probes::make_prober();
  std::unique_ptr<client::client> client_;
  std::unique_ptr<advertiser> advertiser_;
  std::stop_source replication_;
};

}  // namespace troupe::agent
