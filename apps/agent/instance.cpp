#include "apps/agent/instance.hpp"

#include <algorithm>

#include "apps/agent/logging.hpp"
#include "apps/agent/settings.hpp"
#include "net/gateway/gateway.hpp"
#include "net/rpc/server_peer.hpp"
#include "spec/config/endpoint.hpp"

namespace troupe::agent {

using namespace std::chrono_literals;

result<std::unique_ptr<instance>> instance::start(const pb::AgentConfig& config, alarm broken) {
  auto made = std::make_unique<instance>();
  auto& agent = made->gateway_;
  agent.config = config;
  agent.timers = &made->actors_;
  agent.log = &process_log();

  auto port = http::listener::open(
      {.address = config.addresses().http(),
       .port = config.ports().http(),
       .max_connections_per_client = config.limits().http_max_conns_per_client(),
       .allowed_hosts = {config.http_allowed_hosts().begin(), config.http_allowed_hosts().end()}});
  if (!port) return fail(port);
  made->http_ = std::move(*port);

  // A client's too, so that a bad TLS file stops its start.
  auto vault = vault_settings(config, made->web_);
  if (!vault) return fail(vault);
  made->vault_ = std::move(*vault);

  const bool serves = config.server().enabled();
  const bool works = config.client().enabled();
  result<> opened;
  if (serves) opened = made->open_server(std::move(broken));
  if (opened && works) opened = made->open_client();
  if (opened && serves) opened = made->listen_for_agents();
  if (!opened) return fail(opened);
  if (works) made->join_servers();
  made->http_->start(gateway::make_handler(agent, gateway::source::caller));
  if (config.consul().auto_advertise()) {
    auto advertised = advertiser::start(made->actors_, config);
    if (!advertised) return fail(advertised);
    made->advertiser_ = std::move(*advertised);
  }
  return made;
}

instance::~instance() {
  advertiser_.reset();
  if (http_) http_->stop();
  transport_.stop();
  web_.stop();
  if (disks_) disks_->stop();
  gateway_.stop();
  if (journal_) journal_->stop();
}

result<> instance::open_server(alarm broken) {
  const auto& config = gateway_.config;
  auto store = state::store::open({.folder = config.server().data_dir()});
  if (!store) return fail(store);
  store_ = std::move(*store);
  auto journal = state::journal::open(
      *store_, {.address = config.advertise().rpc(), .seed = system_entropy().next()});
  if (!journal) return fail(journal);
  journal_ = std::move(*journal);
  journal_->listen({.applied = [this](auto applied) { gateway_.changes.publish(applied); },
                    .failed = std::move(broken)});
  if (config.server().enable_event_broker()) {
    events_ = std::make_unique<gateway::event_log>(gateway::event_log::limits{
        .changes = static_cast<std::size_t>(config.server().event_buffer_size())});
    journal_->listen({.applied = [this](auto applied) { events_->publish(applied); }});
    gateway_.events = events_.get();
  }
  auto settings = leader_settings(config);
  settings.vault = vault_;
  leader_ = std::make_unique<leader::server>(actors_, *store_, *journal_, std::move(settings));
  switchboard_ = std::make_unique<rpc::switchboard>(
      [this](leader::client_link link) { return leader_->open_session(std::move(link)); },
      gateway::make_handler(gateway_, gateway::source::caller));
  gateway_.store = store_.get();
  gateway_.journal = journal_.get();
  gateway_.leader = leader_.get();
  gateway_.switchboard = switchboard_.get();
  journal_->start();
  return {};
}

result<> instance::listen_for_agents() {
  const auto& config = gateway_.config;
  const auto port = transport_.listen(
      {.address = spec::endpoint{config.addresses().rpc(), config.ports().rpc()}.text(),
       .max_connections_per_client = config.limits().rpc_max_conns_per_client(),
       .handshake_timeout = duration(config.limits().rpc_handshake_timeout())},
      [this](std::string_view method, const auto& stream) {
        switchboard_->accept(method, stream);
      });
  if (!port) return fail(port);
  return {};
}

result<> instance::open_client() {
  auto& config = gateway_.config;
  auto& servers = *config.mutable_client()->mutable_servers();
  // In both roles it dials itself, so that a node has only one way of working.
  if (servers.empty()) *servers.Add() = config.advertise().rpc();
  std::vector<std::shared_ptr<rpc::channel>> channels;
  for (const auto& server : servers) channels.push_back(transport_.connect(server));
  uplink_ = std::make_shared<rpc::uplink>(actors_, std::move(channels));
  const auto forward = [link = std::weak_ptr(uplink_)](auto asked, auto out) {
    if (const auto open = link.lock()) open->forward(std::move(asked), std::move(out));
  };
  disks_ = std::make_unique<rpc::disk_fetcher>(actors_, forward);
  auto settings = client_settings(config);
  if (!settings) return fail(settings);
  auto client = client::client::open(actors_, std::move(*settings), disks_.get(),
                                     rpc::make_server_peer(actors_, forward), prober_.get());
  if (!client) return fail(client);
  client_ = std::move(*client);
  gateway_.client = client_.get();
  gateway_.uplink = uplink_.get();
  return {};
}

void instance::join_servers() {
  rpc::uplink::attendance attends{.serve =
                                      gateway::make_handler(gateway_, gateway::source::server)};
  attends.credentials.set_node_id(client_->node_id());
  attends.credentials.set_secret_id(client_->node()->secret_id());
  uplink_->start(*client_, std::move(attends));
}

void instance::reload_vault_token(const pb::AgentConfig& config) {
  if (!vault_ || !leader_) return;
  vault_->token = vault_token(config);
  leader_->send(vault::message(vault::token_changed{}));
}

void instance::leave(const runtime::reply<void>& done) {
  if (!client_) return done({});
  client_->leave(done);
}

void instance::clear_node(const runtime::reply<void>& done) {
  if (!client_ || !leader_) return done({});
  pb::DrainStrategy at_once;
  at_once.set_deadline(-1);
  // A node that has not joined yet cannot be drained, and has nothing to stop.
  leader_->send(
      client_->node_id(),
      {node::set_drain{at_once}, runtime::reply<runtime::receipt>([this, done](const auto&) {
         gateway_.workers.post([this, done] { collect_when_idle(done); });
       })});
}

void instance::collect_when_idle(const runtime::reply<void>& done) {
  if (std::ranges::all_of(store_->read().allocations_on(client_->node_id()),
                          &state::allocation::finished)) {
    return client_->collect("", done);
  }
  actors_.after(10ms,
                [this, done] { gateway_.workers.post([this, done] { collect_when_idle(done); }); });
}

}  // namespace troupe::agent
