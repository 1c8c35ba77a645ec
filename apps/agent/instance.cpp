#include "apps/agent/instance.hpp"

#include <algorithm>
#include <thread>

#include "actors/keyring/node_token.hpp"
#include "actors/node/logic.hpp"
#include "apps/agent/audit_file.hpp"
#include "apps/agent/logging.hpp"
#include "apps/agent/pages.hpp"
#include "apps/agent/settings.hpp"
#include "net/cluster/discovery.hpp"
#include "net/gateway/access/authority.hpp"
#include "net/gateway/gateway.hpp"
#include "net/gateway/replication.hpp"
#include "net/gateway/routing.hpp"
#include "net/gateway/signpost.hpp"
#include "net/rpc/server_peer.hpp"
#include "net/tls/credentials.hpp"
#include "spec/config/endpoint.hpp"

namespace troupe::agent {
namespace {

using namespace std::chrono_literals;

auto cannot_listen(const error& why) {
  return fail(why.kind, "{}. The config's bind_addr, addresses and ports say where to listen",
              why.message);
}

}  // namespace

result<std::unique_ptr<instance>> instance::start(const pb::AgentConfig& config, alarm broken) {
  auto made = std::make_unique<instance>();
  auto credentials = tls::credentials::load(config);
  if (!credentials) return fail(credentials);
  made->tls_ = std::move(*credentials);
  if (config.tls().rpc()) made->transport_.secure(made->tls_);

  auto& agent = made->gateway_;
  agent.config = config;
  agent.timers = &made->actors_;
  agent.log = &process_log();
  agent.access = std::make_shared<gateway::authority>(agent);
  agent.routing = std::make_shared<gateway::signpost>(agent, made->transport_);

  auto port = http::listener::open(
      {.address = config.addresses().http(),
       .port = config.ports().http(),
       .max_connections_per_client = config.limits().http_max_conns_per_client(),
       .allowed_hosts = {config.http_allowed_hosts().begin(), config.http_allowed_hosts().end()},
       .tls = config.tls().http() ? made->tls_ : nullptr,
       .streams_body = gateway::streams_body,
       .handshake_timeout = duration(config.limits().https_handshake_timeout())});
  if (!port) return cannot_listen(port.error());
  made->http_ = std::move(*port);

  // A client's too, so that a bad TLS file stops its start.
  auto vault = vault_settings(config, made->web_);
  if (!vault) return fail(vault);
  made->vault_ = std::move(*vault);

  auto audit = open_audit_log(config);
  if (!audit) return fail(audit);
  agent.audit = std::move(*audit);

  const bool serves = config.server().enabled();
  const bool works = config.client().enabled();
  result<> opened;
  if (serves) opened = made->open_server(std::move(broken));
  if (works || config.gateway_only()) made->open_uplink();
  if (opened && works) opened = made->open_client();
  if (opened && serves) opened = made->listen_for_agents();
  if (!opened) return fail(opened);
  if (works) made->join_servers();
  if (config.gateway_only()) made->uplink_->start_watching();
  if (made->uplink_ && !serves && config.consul().client_auto_join()) {
    opened = cluster::find_servers_for(made->uplink_, made->actors_, made->web_, agent.config);
    if (!opened) return fail(opened);
  }
  made->http_->start(
      with_pages(config.ui().enabled(), gateway::make_handler(agent, gateway::source::caller)));
  if (serves) gateway::replicate(agent, made->replication_.get_token());
  if (config.consul().auto_advertise()) {
    auto advertised = advertiser::start(made->actors_, config);
    if (!advertised) return fail(advertised);
    made->advertiser_ = std::move(*advertised);
  }
  return made;
}

instance::~instance() {
  advertiser_.reset();
  replication_.request_stop();
  if (http_) http_->stop();
  if (members_) members_->stop();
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
  members_ = std::make_unique<cluster::membership>(gateway_, transport_);
  auto journal = state::journal::open(*store_, members_->journal_options());
  if (!journal) return fail(journal);
  journal_ = std::move(*journal);
  journal_->listen(
      {.applied = [this](auto applied) { gateway_.changes.publish(applied); }, .failed = broken});
  if (config.server().enable_event_broker()) {
    events_ = std::make_unique<gateway::event_log>(gateway::event_log::limits{
        .changes = static_cast<std::size_t>(config.server().event_buffer_size())});
    journal_->listen({.applied = [this](auto applied) { events_->publish(applied); }});
    gateway_.events = events_.get();
  }
  auto settings = leader_settings(config);
  settings.vault = vault_;
  settings.servers = [this] { return members_->servers_of(gateway_.config.region()); };
  leader_ = std::make_unique<leader::server>(actors_, *store_, *journal_, std::move(settings));
  switchboard_ = std::make_unique<rpc::switchboard>(
      [this](leader::client_link link) { return leader_->open_session(std::move(link)); },
      gateway::make_handler(gateway_, gateway::source::agent),
      [this]() -> result<pb::Welcome> {
        if (journal_->leader_address().empty())
          return fail(fault::unavailable, "No cluster leader");
        return node::welcome({}, leader_->configured());
      });
  gateway_.store = store_.get();
  gateway_.journal = journal_.get();
  gateway_.leader = leader_.get();
  gateway_.switchboard = switchboard_.get();
  gateway_.members = members_.get();
  if (auto opened = members_->open(web_, std::move(broken)); !opened) return opened;
  follow_journal();
  journal_->start();
  return {};
}

void instance::follow_journal() {
  journal_->listen({.leadership =
                        [this](bool leading) {
                          // Another leader's erasures left no trace here.
                          gateway_.changes.publish(std::string_view(), store_->read().index());
                          if (leading) return;
                          gateway_.replies.clear();
                          if (events_) events_->restart();
                        },
                    .followed =
                        [this](std::string_view writes) {
                          // A restored record may differ from the last one at the same index.
                          if (writes.empty()) gateway_.replies.clear();
                          gateway_.changes.publish(writes, store_->read().index());
                        },
                    .regrouped = [this] { gateway_.routing->find_leader(); }});
}

result<> instance::listen_for_agents() {
  const auto& config = gateway_.config;
  const auto port = transport_.listen(
      {.address = spec::endpoint{config.addresses().rpc(), config.ports().rpc()}.text(),
       .second_address = spec::endpoint{config.addresses().serf(), config.ports().serf()}.text(),
       .max_connections_per_client = config.limits().rpc_max_conns_per_client(),
       .handshake_timeout = duration(config.limits().rpc_handshake_timeout())},
      [this](std::string_view method, const auto& stream) {
        if (!members_->accept(method, stream)) switchboard_->accept(method, stream);
      });
  if (!port) return cannot_listen(port.error());
  members_->start();
  return {};
}

void instance::open_uplink() {
  auto& config = gateway_.config;
  auto& servers = *config.mutable_client()->mutable_servers();
  // In both roles it dials itself, so that a node has only one way of working.
  if (servers.empty() && config.server().enabled()) *servers.Add() = config.advertise().rpc();
  std::vector<std::shared_ptr<rpc::channel>> channels;
  for (const auto& server : servers) channels.push_back(transport_.connect(server));
  uplink_ = std::make_shared<rpc::uplink>(actors_, channels, false, &transport_);
  gateway_.uplink = uplink_.get();
}

result<> instance::open_client() {
  const auto& config = gateway_.config;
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
  disks_->present(keyring::node_token(*client_->node()));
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

result<> instance::reload_tls(const pb::AgentConfig& config) {
  return tls_ ? tls_->reload(config) : result<>();
}

void instance::leave(const runtime::reply<void>& done) {
  if (!client_) return done({});
  client_->leave(done);
}

void instance::step_aside(bool for_good, const runtime::reply<void>& done) {
  if (!journal_) return done({});
  const auto members = journal_->standing().members;
  if (members.size() < 2) return done({});
  const runtime::reply<void> then([this, for_good, done](const result<>& outcome) {
    if (for_good && outcome) return gateway_.members->leave(done);
    done(outcome);
  });
  const bool has_heir = std::ranges::count(members, true, &state::peer::voter) > 1;
  leader_->leading() && has_heir ? gateway::hand_over(gateway_, 0, then) : then({});
}

void instance::finish_requests() {
  constexpr duration patience = 2s;
  // For the requests that other agents had sent before they heard.
  constexpr duration notice = 200ms;
  const auto began = std::chrono::steady_clock::now();
  auto& routing = *gateway_.routing;
  routing.leave();
  const bool has_peers = journal_ && journal_->standing().members.size() > 1;
  const auto unfinished = [&](duration waited) {
    return (has_peers && waited < notice) || (routing.serving_forwarded() && waited < patience);
  };
  while (unfinished(std::chrono::steady_clock::now() - began)) std::this_thread::sleep_for(2ms);
  http_->drain(patience);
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
