// What an agent says of itself.
#include <fmt/ranges.h>

#include "net/api.pb.h"
#include "net/browse.pb.h"
#include "net/cluster/core.hpp"
#include "net/gateway/log_tap.hpp"
#include "net/gateway/resources/servers.hpp"
#include "net/gateway/routes.hpp"

namespace troupe::gateway {
namespace {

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
  shown.mutable_ui()->set_enabled(config.ui().enabled());
  shown.mutable_ui()->set_show_cli_hints(config.ui().show_cli_hints());
  shown.mutable_version()->set_version(TROUPE_VERSION);
  return shown;
}

void describe_server(const context& agent, pb::AgentSelf& self) {
  constexpr std::array roles{"Follower", "Follower", "Candidate", "Leader"};
  const auto standing = agent.journal->standing();
  *self.mutable_member() = member_shape(agent.members->internals().self());
  auto& server = *self.mutable_stats()->mutable_nomad();
  server["server"] = "true";
  server["leader"] = agent.leader->leading() ? "true" : "false";
  server["leader_addr"] = agent.journal->leader_address();
  server["known_regions"] = std::to_string(agent.members->regions().size());
  const auto applied = agent.store->read().index();
  const auto others = std::ranges::count_if(standing.members, [&](const state::peer& each) {
    return each.voter && each.id != agent.journal->server_id();
  });
  auto& raft = *self.mutable_stats()->mutable_raft();
  raft["state"] = roles.at(static_cast<std::size_t>(standing.state));
  raft["term"] = std::to_string(standing.term);
  raft["num_peers"] = std::to_string(others);
  raft["applied_index"] = std::to_string(applied);
  raft["last_log_index"] = std::to_string(std::max(applied, agent.journal->last().index));
  raft["first_entry"] = std::to_string(standing.first_entry);
  raft["last_entry"] = std::to_string(standing.last_entry);
}

std::string trouble_of_server(const context& agent) {
  if (auto trouble = agent.journal->trouble(); !trouble.empty()) return trouble;
  if (const auto awaited = agent.members->internals().waits_for(); !awaited.empty()) {
    return "no leader: this server waits for " + awaited;
  }
  const auto leader = agent.journal->leader_address();
  const bool is_led =
      leader == agent.config.advertise().rpc() ? agent.leader->leading() : !leader.empty();
  return is_led ? "" : "no leader";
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
  if (agent.leader != nullptr) describe_server(agent, self);
  if (agent.client != nullptr) {
    auto& client = *stats.mutable_client();
    client["node_id"] = agent.client->node_id();
    client["num_allocations"] = std::to_string(agent.client->residents().size());
    client["known_servers"] = fmt::to_string(fmt::join(agent.uplink->servers(), ","));
  }
  asked.reply(self);
}

void describe_ui(call& asked) {
  const auto& config = asked.agent.config;
  pb::UiSettings shown;
  shown.set_region(config.region());
  shown.set_version(TROUPE_VERSION);
  shown.set_acl_enabled(config.acl().enabled());
  const auto& ui = config.ui();
  if (!ui.enabled()) refuse(fault::not_found, "this agent's config turns the web UI off");
  shown.set_consul_url(ui.consul().ui_url());
  shown.set_vault_url(ui.vault().ui_url());
  if (!ui.label().text().empty()) {
    shown.mutable_label()->set_text(ui.label().text());
    shown.mutable_label()->set_background_color(ui.label().background_color());
    shown.mutable_label()->set_text_color(ui.label().text_color());
  }
  asked.reply(shown);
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
    note(*health.mutable_server(), trouble_of_server(agent));
  } else if (named("server")) {
    note(*health.mutable_server(), "server not enabled");
  }
  if (agent.client != nullptr && (everything || named("client"))) {
    note(*health.mutable_client(),
         agent.client->healthy() ? "" : "no server has welcomed this node");
  } else if (named("client")) {
    note(*health.mutable_client(), "client not enabled");
  }
  if (agent.config.gateway_only() && everything) {
    const auto reached = agent.uplink->reachable();
    note(*health.mutable_client(), reached ? "" : reached.error().message);
  }
  asked.reply_as(well ? 200 : 500, health);
}

}  // namespace

void add_agent_routes(route_table& routes) {
  routes.serve(method::get, "/v1/agent/self", home::agent, describe);
  routes.serve(method::get, "/v1/agent/ui", home::agent, describe_ui);
  routes.serve(method::get, "/v1/agent/health", home::agent, report_health);
}

}  // namespace troupe::gateway
