// The servers of this region and of those joined to it, and Raft's members.
#include "net/gateway/resources/servers.hpp"

#include <fmt/ranges.h>

#include "net/cluster/core.hpp"
#include "net/cluster/seat.hpp"
#include "net/gateway/routing.hpp"
#include "spec/config/endpoint.hpp"
#include "spec/text/duration.hpp"

namespace troupe::gateway {
namespace {

constexpr std::size_t max_join_addresses = 1000;

cluster::membership::core& members_of(const call& asked) {
  return asked.agent.members->internals();
}

void reply_with_list(const call& asked, const std::vector<std::string>& texts) {
  json_list list;
  for (const auto& each : texts) list.add(each);
  asked.reply_json(list.finish());
}

void reply_with_nothing(call& asked) { asked.out->send_text(200, ""); }

void list_members(call& asked) {
  const auto& config = asked.agent.config;
  pb::Members reply;
  reply.set_server_name(config.name());
  reply.set_server_region(config.region());
  reply.set_server_dc(config.datacenter());
  for (const auto& [id, each] : members_of(asked).servers()) {
    *reply.add_members() = member_shape(each);
  }
  asked.reply(reply);
}

void join(call& asked) {
  const auto addresses = asked.all("address");
  if (addresses.empty() || addresses.size() > max_join_addresses) {
    refuse(fault::invalid, "give ?address, from once to {} times", max_join_addresses);
  }
  members_of(asked).join(
      addresses,
      asked.when_done<cluster::join_outcome>([](call& same, const cluster::join_outcome& outcome) {
        pb::JoinReply reply;
        reply.set_num_joined(outcome.answered);
        if (outcome.answered == 0) {
          reply.set_error(fmt::to_string(fmt::join(outcome.failures, "; ")));
        }
        same.reply(reply);
      }));
}

void expel(call& asked, cluster::expulsion order, std::function<void(call&)> then) {
  if (order.raft_id == asked.agent.journal->server_id()) {
    refuse(fault::conflict, "that server is the leader: transfer leadership first");
  }
  order.done = asked.when_done<void>(std::move(then));
  members_of(asked).expel(std::move(order));
}

void force_leave(call& asked) {
  const auto& name = asked.text("node");
  if (name.empty()) refuse(fault::invalid, "name the server with ?node");
  const auto& region = asked.agent.config.region();
  const auto known = members_of(asked).servers();
  auto found = known.find(name);
  if (found == known.end()) found = known.find(name + "." + region);
  // As in Nomad, so that a script may say it twice.
  if (found == known.end()) return reply_with_nothing(asked);
  const auto& server = found->second;
  const bool is_served = std::ranges::any_of(known, [&](const auto& each) {
    return each.second.region() == server.region() && each.second.status() == cluster::alive &&
           each.first != server.id();
  });
  // Only its own region can take its vote away.
  const auto then = [is_served, home = server.region()](call& same) {
    if (!is_served || !pass_to_region(same, home)) reply_with_nothing(same);
  };
  expel(asked,
        {.name = server.id(),
         .raft_id = server.region() == region ? server.raft_id() : 0,
         .prune = asked.flag("prune")},
        then);
}

void name_leader(call& asked) {
  std::string json;
  json::append_string(json, asked.agent.journal->leader_address());
  asked.reply_json(std::move(json));
}

void list_peers(call& asked) {
  std::vector<std::string> addresses;
  for (const auto& each : asked.agent.journal->standing().members) {
    addresses.push_back(each.address);
  }
  std::ranges::sort(addresses);
  reply_with_list(asked, addresses);
}

void list_regions(call& asked) { reply_with_list(asked, asked.agent.members->regions()); }

// Empty if no server that is known has that ID.
std::string name_of(const call& asked, std::uint64_t id) {
  for (const auto& [name, each] : members_of(asked).servers()) {
    if (each.raft_id() == id && each.region() == asked.agent.config.region()) return name;
  }
  return {};
}

void describe_raft(call& asked) {
  auto standing = asked.agent.journal->standing();
  std::ranges::sort(standing.members, {}, &state::peer::address);
  pb::RaftConfiguration reply;
  for (const auto& each : standing.members) {
    auto& server = *reply.add_servers();
    const auto name = name_of(asked, each.id);
    server.set_id(cluster::id_text(each.id));
    server.set_node(name.empty() ? "(unknown)" : name);
    server.set_address(each.address);
    server.set_leader(each.id == standing.leader_id);
    server.set_voter(each.is_sure_voter());
    server.set_raft_protocol("3");
  }
  asked.reply(reply);
}

// The member that ?id or ?address names, if either is given.
std::optional<state::peer> named_member(const call& asked) {
  const auto& id = asked.text("id");
  const auto& address = asked.text("address");
  if (id.empty() && address.empty()) return std::nullopt;
  if (!id.empty() && !address.empty()) refuse(fault::invalid, "give ?id or ?address, not both");
  for (const auto& each : asked.agent.journal->standing().members) {
    if (each.address == address || each.id == cluster::parse_id(id)) return each;
  }
  refuse(fault::not_found, "{:?} was not found in the Raft configuration", id + address);
}

void remove_peer(call& asked) {
  const auto member = named_member(asked);
  if (!member) refuse(fault::invalid, "name the peer with ?id or ?address");
  expel(asked, {.name = name_of(asked, member->id), .raft_id = member->id, .bar = true},
        reply_with_nothing);
}

void reply_with_transfer(call& asked) {
  const auto standing = asked.agent.journal->standing();
  const auto own = asked.agent.journal->server_id();
  pb::TransferReply reply;
  const auto show = [](pb::TransferReply::Server& into, const state::peer& member) {
    into.set_id(cluster::id_text(member.id));
    into.set_address(member.address);
  };
  for (const auto& each : standing.members) {
    if (each.id == own) show(*reply.mutable_from(), each);
    if (each.id == standing.leader_id) show(*reply.mutable_to(), each);
  }
  reply.set_noop(standing.leader_id == own);
  asked.reply(reply);
}

void transfer_leadership(call& asked) {
  const auto successor = named_member(asked).value_or(state::peer()).id;
  if (successor == asked.agent.journal->server_id()) return reply_with_transfer(asked);
  hand_over(asked.agent, successor, asked.when_done<void>(reply_with_transfer));
}

void reply_with_health(call& asked) {
  const auto health = members_of(asked).health();
  if (health.servers().empty()) refuse(fault::unavailable, "No cluster leader");
  asked.reply_as(health.healthy() ? 200 : 429, health);
}

void report_autopilot_health(call& asked) {
  members_of(asked).after_review(asked.when_done<void>(reply_with_health));
}

void describe_autopilot(call& asked) {
  const auto& policy = asked.agent.config.autopilot();
  pb::AutopilotConfiguration reply;
  reply.set_cleanup_dead_servers(policy.cleanup_dead_servers());
  reply.set_last_contact_threshold(
      spec::format_duration(duration(policy.last_contact_threshold())));
  reply.set_max_trailing_logs(policy.max_trailing_logs());
  reply.set_min_quorum(policy.min_quorum());
  reply.set_server_stabilization_time(
      spec::format_duration(duration(policy.server_stabilization_time())));
  asked.reply(reply);
}

void refuse_autopilot_change(call& /*asked*/) {
  refuse(fault::invalid,
         "changing the autopilot through the API is not supported: edit the servers' autopilot "
         "blocks, and restart them in turn");
}

}  // namespace

pb::Member member_shape(const pb::ServerRecord& server) {
  const auto serf = spec::parse_endpoint(server.serf_address()).value_or(spec::endpoint{});
  const auto rpc = spec::parse_endpoint(server.rpc_address()).value_or(spec::endpoint{});
  pb::Member member;
  member.set_name(server.id());
  member.set_addr(serf.host);
  member.set_port(serf.port);
  member.set_status(server.status());
  auto& tags = *member.mutable_tags();
  tags = server.tags();
  tags.erase(cluster::barred_tag);
  tags["role"] = "nomad";
  tags["id"] = cluster::id_text(server.raft_id());
  tags["region"] = server.region();
  tags["dc"] = server.datacenter();
  tags["rpc_addr"] = rpc.host;
  tags["port"] = std::to_string(rpc.port);
  tags["raft_vsn"] = std::to_string(3);
  return member;
}

void add_server_routes(route_table& routes) {
  routes.serve(method::get, "/v1/agent/members", home::any_server, list_members).in_any_region();
  routes.serve(method::put, "/v1/agent/join", home::any_server, join).in_any_region();
  routes.serve(method::put, "/v1/agent/force-leave", home::server, force_leave);
  routes.serve(method::get, "/v1/status/leader", home::any_server, name_leader);
  routes.serve(method::get, "/v1/status/peers", home::any_server, list_peers);
  routes.serve(method::get, "/v1/regions", home::any_server, list_regions);
  routes.serve(method::get, "/v1/operator/raft/configuration", home::server, describe_raft)
      .stale_too();
  routes.serve(method::erase, "/v1/operator/raft/peer", home::server, remove_peer).among_leaders();
  routes
      .serve(method::put, "/v1/operator/raft/transfer-leadership", home::server,
             transfer_leadership)
      .among_leaders();
  routes.serve(method::get, "/v1/operator/autopilot/health", home::server, report_autopilot_health);
  routes
      .serve(method::get, "/v1/operator/autopilot/configuration", home::server, describe_autopilot)
      .stale_too();
  routes
      .serve(method::put, "/v1/operator/autopilot/configuration", home::server,
             refuse_autopilot_change)
      .only_refuses();
}

}  // namespace troupe::gateway
