#include <absl/strings/escaping.h>

#include "apps/cli/commands/tables.hpp"
#include "net/api.pb.h"
#include "net/cluster/cluster.pb.h"
#include "state/base/entropy.hpp"

namespace troupe::cli {
namespace {

constexpr flag stale_flag{"stale", "", "Ask any server, which works without a leader."};
constexpr flag peer_address_flag{"peer-address", "host:port", "The server's RPC address."};
constexpr flag peer_id_flag{"peer-id", "id", "The server's ID, as list-peers shows it."};

std::string tag(const pb::Member& member, const std::string& name) {
  return member.tags().contains(name) ? member.tags().at(name) : "";
}

// Its RPC address. Empty if the region has none, or cannot be reached.
std::string leader_of(context& call, const std::string& region) {
  try {
    const auto quoted = call.agent().fetch("/status/leader", {{"region", region}}).body;
    std::string address;
    std::ranges::copy_if(quoted, std::back_inserter(address),
                         [](char each) { return each != '"' && each != '[' && each != ']'; });
    return address;
  } catch (const failure& failed) {
    call.out.complain(fmt::format("Cannot find the leader of {}: {}", region, failed.what()));
    return {};
  }
}

int list_members(context& call) {
  const auto reply = call.agent().get<pb::Members>("/agent/members");
  if (call.args.on("json")) {
    std::vector<std::string> each_one;
    for (const auto& each : reply.members()) each_one.push_back(json::encode(each));
    call.print_json(fmt::format("[{}]", joined(each_one)));
    return 0;
  }
  std::map<std::string, std::string> leaders;
  rows lines{{"Name", "Address", "Port", "Status", "Leader", "Raft Version", "Build", "Datacenter",
              "Region", "Tags"}};
  for (const auto& each : reply.members()) {
    const auto region = tag(each, "region");
    const bool is_alive = each.status() == "alive";
    if (is_alive && !leaders.contains(region)) leaders[region] = leader_of(call, region);
    const bool leads =
        is_alive && leaders[region] == tag(each, "rpc_addr") + ":" + tag(each, "port");
    std::vector<std::string> tags;
    for (const auto& [key, value] : sorted(each.tags())) tags.push_back(key + "=" + value);
    lines.push_back({each.name(), each.addr(), each.port(), each.status(), leads,
                     tag(each, "raft_vsn"), tag(each, "build"), tag(each, "dc"), region,
                     joined(tags)});
  }
  if (!call.args.on("verbose") && !call.args.on("detailed")) hide(lines, {"Tags"});
  call.out.write(table(lines));
  return 0;
}

int join(context& call) {
  int joined = 0;
  for (const auto& address : call.args.operands()) {
    const auto reply =
        decode<pb::JoinReply>(call.agent().put("/agent/join", {{"address", address}}));
    joined += reply.num_joined();
    if (!reply.error().empty()) call.out.complain(reply.error());
  }
  if (joined == 0) throw failure("No server was joined");
  call.out.line("Joined {} servers successfully", joined);
  return 0;
}

int force_leave(context& call) {
  call.agent().put("/agent/force-leave",
                   {{"node", call.args.operand(0)}, {"prune", if_on(call.args.on("prune"))}});
  return 0;
}

int list_peers(context& call) {
  const auto reply = call.agent().get<pb::RaftConfiguration>(
      "/operator/raft/configuration", {{"stale", if_on(call.args.on("stale"))}});
  rows lines{{"Node", "ID", "Address", "State", "Voter", "RaftProtocol"}};
  for (const auto& each : reply.servers()) {
    lines.push_back({each.node(), each.id(), each.address(), each.leader() ? "leader" : "follower",
                     each.voter(), each.raft_protocol()});
  }
  call.out.write(table(lines));
  return 0;
}

query named_peer(const context& call) {
  return {{"id", call.args.text("peer-id")}, {"address", call.args.text("peer-address")}};
}

int remove_peer(context& call) {
  const bool by_id = call.args.given("peer-id");
  if (by_id == call.args.given("peer-address"))
    throw misuse("Give either -peer-id or -peer-address");
  call.agent().erase("/operator/raft/peer", named_peer(call));
  call.out.line("Removed peer with {} \"{}\"", by_id ? "id" : "address",
                call.args.text(by_id ? "peer-id" : "peer-address"));
  return 0;
}

int transfer_leadership(context& call) {
  const auto reply = decode<pb::TransferReply>(
      call.agent().put("/operator/raft/transfer-leadership", named_peer(call)));
  call.out.line("{} {}", reply.to().address(), reply.noop() ? "leads already" : "now leads");
  return 0;
}

int show_autopilot(context& call) {
  const auto policy =
      call.agent().get<pb::AutopilotConfiguration>("/operator/autopilot/configuration");
  call.out.line("CleanupDeadServers = {}", policy.cleanup_dead_servers());
  call.out.line("LastContactThreshold = {}", policy.last_contact_threshold());
  call.out.line("MaxTrailingLogs = {}", policy.max_trailing_logs());
  call.out.line("MinQuorum = {}", policy.min_quorum());
  call.out.line("ServerStabilizationTime = {}", policy.server_stabilization_time());
  return 0;
}

int show_health(context& call) {
  constexpr unsigned unhealthy = 429;
  const auto reply =
      call.agent().allowing(unhealthy, {.method = "GET", .path = "/operator/autopilot/health"});
  if (call.args.on("json")) {
    call.print_json(reply.body);
    return 0;
  }
  const auto health = decode<pb::AutopilotHealth>(reply);
  call.out.write(
      fields({{"Healthy", health.healthy()}, {"Failure Tolerance", health.failure_tolerance()}}));
  rows lines{{"Name", "Address", "Status", "Leader", "Voter", "Healthy", "Last Contact",
              "Last Index", "Stable Since"}};
  for (const auto& each : health.servers()) {
    lines.push_back({each.name(), each.address(), each.serf_status(), each.leader(), each.voter(),
                     each.healthy(), each.last_contact(), each.last_index(),
                     date(each.stable_since())});
  }
  call.out.section("Servers", table(lines));
  return 0;
}

int generate_secret(context& call) {
  constexpr std::size_t secret_bytes = 32;
  std::string secret(secret_bytes, '\0');
  for (char& each : secret) each = static_cast<char>(system_entropy().next());
  call.out.line("{}", absl::Base64Escape(secret));
  return 0;
}

}  // namespace

commands server_commands() {
  return {
      {.name = "server members",
       .summary = "List the servers of every joined region",
       .flags = {verbose_flag, {"detailed", "", "The same as -verbose."}, json_flag, template_flag},
       .run = list_members},
      {.name = "server join",
       .operands = "<address>...",
       .summary = "Join a server to others",
       .details = "Each address is a server's, of this region or another, with port 4648 unless "
                  "one is given. One that answers is enough.",
       .run = join},
      {.name = "server force-leave",
       .operands = "<name>",
       .summary = "Give up on a server that has failed",
       .details = "It loses its vote, and is listed as left for a day. If it answers, it rejoins.",
       .flags = {{"prune", "", "Drop it from the list at once."}},
       .run = force_leave},
      {.name = "operator raft list-peers",
       .summary = "List the region's Raft members",
       .flags = {stale_flag},
       .run = list_peers},
      {.name = "operator raft remove-peer",
       .summary = "Take a server out of Raft",
       .details = "One that is running stays out until it restarts or is joined again.",
       .flags = {peer_address_flag, peer_id_flag},
       .run = remove_peer},
      {.name = "operator raft transfer-leadership",
       .summary = "Have another server lead",
       .details =
           "With no flag, it is the voter that is furthest along. No request fails meanwhile.",
       .flags = {peer_address_flag, peer_id_flag},
       .run = transfer_leadership},
      {.name = "operator autopilot get-config",
       .summary = "Show the leader's autopilot settings",
       .run = show_autopilot},
      {.name = "operator autopilot health",
       .summary = "Show how the servers are keeping up",
       .flags = {json_flag, template_flag},
       .run = show_health},
      {.name = "operator gossip keyring generate",
       .summary = "Make a secret for server.encrypt",
       .run = generate_secret,
       .general_flags = false},
  };
}

}  // namespace troupe::cli
