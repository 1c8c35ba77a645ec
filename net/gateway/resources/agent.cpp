// What an agent says of itself and its peers.
#include <fmt/ranges.h>

#include "net/api.pb.h"
#include "net/gateway/log_tap.hpp"
#include "net/gateway/routes.hpp"
#include "spec/config/endpoint.hpp"

namespace troupe::gateway {
namespace {

std::string member_name(const pb::AgentConfig& config) {
  return config.name() + "." + config.region();
}

pb::Member member_of(const pb::AgentConfig& config) {
  pb::Member member;
  member.set_name(member_name(config));
  const auto address = spec::parse_endpoint(config.advertise().serf()).value_or(spec::endpoint{});
  member.set_addr(address.host);
  member.set_port(address.port);
  member.set_status("alive");
  const auto rpc = spec::parse_endpoint(config.advertise().rpc()).value_or(spec::endpoint{});
  auto& tags = *member.mutable_tags();
  tags["role"] = "nomad";
  tags["region"] = config.region();
  tags["dc"] = config.datacenter();
  tags["build"] = TROUPE_VERSION;
  tags["rpc_addr"] = rpc.host;
  tags["port"] = std::to_string(rpc.port);
  tags["raft_vsn"] = "3";
  return member;
}

pb::AgentSelf::Config::Addresses addresses_shape(const pb::AgentConfig::Addresses& given) {
  pb::AgentSelf::Config::Addresses shown;
  shown.set_http(given.http());
  shown.set_rpc(given.rpc());
  shown.set_serf(given.serf());
  return shown;
}

// Only chosen settings, so that a secret added to the config never shows by default.
pb::AgentSelf::Config config_shape(const pb::AgentConfig& config) {
  pb::AgentSelf::Config shown;
  shown.set_node_name(config.name());
  shown.set_region(config.region());
  shown.set_datacenter(config.datacenter());
  shown.set_data_dir(config.data_dir());
  shown.set_bind_addr(config.bind_addr());
  shown.mutable_ports()->set_http(config.ports().http());
  shown.mutable_ports()->set_rpc(config.ports().rpc());
  shown.mutable_ports()->set_serf(config.ports().serf());
  *shown.mutable_addresses() = addresses_shape(config.addresses());
  *shown.mutable_advertise_addrs() = addresses_shape(config.advertise());
  shown.set_dev_mode(config.dev_mode());
  shown.mutable_server()->set_enabled(config.server().enabled());
  shown.mutable_client()->set_enabled(config.client().enabled());
  shown.mutable_acl()->set_enabled(config.acl().enabled());
  shown.mutable_version()->set_version(TROUPE_VERSION);
  return shown;
}

void describe(call& asked) {
  const auto& agent = asked.agent;
  pb::AgentSelf self;
  *self.mutable_config() = config_shape(agent.config);
  self.mutable_config()->set_log_level(agent.log->level_name());
  self.mutable_member()->set_status("none");
  auto& stats = *self.mutable_stats();
  auto& runtime = *stats.mutable_runtime();
  runtime["kernel.name"] = "linux";
  runtime["cpu_count"] = std::to_string(std::thread::hardware_concurrency());
  runtime["version"] = TROUPE_VERSION;
  if (agent.leader != nullptr) {
    const bool leading = agent.leader->leading();
    *self.mutable_member() = member_of(agent.config);
    auto& server = *stats.mutable_nomad();
    server["server"] = "true";
    server["leader"] = leading ? "true" : "false";
    server["leader_addr"] = leading ? agent.config.advertise().rpc() : "";
    auto& raft = *stats.mutable_raft();
    raft["state"] = leading ? "Leader" : "Follower";
    raft["term"] = std::to_string(agent.journal->last().term);
    raft["applied_index"] = std::to_string(agent.store->read().index());
    raft["last_log_index"] = std::to_string(agent.journal->last().index);
  }
  if (agent.client != nullptr) {
    auto& client = *stats.mutable_client();
    client["node_id"] = agent.client->node_id();
    client["num_allocations"] = std::to_string(agent.client->residents().size());
    client["known_servers"] = fmt::to_string(fmt::join(agent.config.client().servers(), ","));
  }
  asked.reply(self);
}

void report_health(call& asked) {
  const auto& agent = asked.agent;
  const auto types = asked.all("type");
  const auto named = [&](const char* role) { return std::ranges::count(types, role) > 0; };
  const bool everything = !named("server") && !named("client");
  pb::AgentHealth health;
  bool well = true;
  const auto note = [&well](pb::AgentHealth::Role& role, std::string_view trouble) {
    role.set_ok(trouble.empty());
    role.set_message(std::string(trouble.empty() ? "ok" : trouble));
    well = well && role.ok();
  };
  if (agent.leader != nullptr && (everything || named("server"))) {
    note(*health.mutable_server(), agent.leader->leading() ? "" : "no leader");
  } else if (named("server")) {
    note(*health.mutable_server(), "server not enabled");
  }
  if (agent.client != nullptr && (everything || named("client"))) {
    note(*health.mutable_client(),
         agent.client->healthy() ? "" : "no server has welcomed this node");
  } else if (named("client")) {
    note(*health.mutable_client(), "client not enabled");
  }
  asked.out->send({well ? 200 : 500, {{"Content-Type", "application/json"}}},
                  std::make_shared<const std::string>(json::encode(health)));
}

void reply_with_one(const call& asked, std::string_view text) {
  json_list list;
  list.add(text);
  asked.reply_json(list.finish());
}

void list_servers(call& asked) {
  if (asked.agent.client == nullptr) refuse(fault::invalid, "this agent is not a client");
  json_list list;
  for (const auto& server : asked.agent.config.client().servers()) list.add(server);
  asked.reply_json(list.finish());
}

void list_members(call& asked) {
  const auto& config = asked.agent.config;
  pb::Members reply;
  reply.set_server_name(config.name());
  reply.set_server_region(config.region());
  reply.set_server_dc(config.datacenter());
  *reply.add_members() = member_of(config);
  asked.reply(reply);
}

void name_leader(call& asked) {
  std::string json;
  json::append_string(json, asked.agent.config.advertise().rpc());
  asked.reply_json(std::move(json));
}

void list_peers(call& asked) { reply_with_one(asked, asked.agent.config.advertise().rpc()); }

void list_regions(call& asked) { reply_with_one(asked, asked.agent.config.region()); }

void describe_raft(call& asked) {
  const auto& config = asked.agent.config;
  pb::RaftConfiguration reply;
  auto& server = *reply.add_servers();
  server.set_id(config.advertise().rpc());
  server.set_node(member_name(config));
  server.set_address(config.advertise().rpc());
  server.set_leader(true);
  server.set_voter(true);
  server.set_raft_protocol("3");
  asked.reply(reply);
}

}  // namespace

void add_agent_routes(route_table& routes) {
  routes.serve(method::get, "/v1/agent/self", home::agent, describe);
  routes.serve(method::get, "/v1/agent/health", home::agent, report_health);
  routes.serve(method::get, "/v1/agent/servers", home::agent, list_servers);
  routes.serve(method::get, "/v1/agent/members", home::server, list_members);
  routes.serve(method::get, "/v1/status/leader", home::server, name_leader);
  routes.serve(method::get, "/v1/status/peers", home::server, list_peers);
  routes.serve(method::get, "/v1/regions", home::server, list_regions);
  routes.serve(method::get, "/v1/operator/raft/configuration", home::server, describe_raft);
}

}  // namespace troupe::gateway
