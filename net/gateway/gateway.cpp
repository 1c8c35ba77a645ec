#include "net/gateway/gateway.hpp"

#include <spdlog/spdlog.h>

#include "net/api.pb.h"
#include "net/gateway/route_lists.hpp"
#include "net/gateway/workloads.hpp"
#include "net/rpc/switchboard.hpp"
#include "net/rpc/uplink.hpp"

namespace troupe::gateway {
namespace {

using namespace std::chrono_literals;

// How long a request waits for a leader or a connection, as while an agent starts.
constexpr duration hold_limit = 5s;
// And for a node that has just restarted. It is short, because the node may as well be dead.
constexpr duration node_hold_limit = 1s;
// A body up to this size is decoded faster than it could be handed to another thread.
constexpr std::size_t small_body_bytes = std::size_t{32} << 10U;

const route_table& routes() {
  static const route_table table = [] {
    route_table all;
    for (const auto add :
         {add_actor_routes,     add_agent_routes,      add_allocation_routes, add_client_routes,
          add_cluster_routes,   add_deployment_routes, add_evaluation_routes, add_event_routes,
          add_exec_routes,      add_metric_routes,     add_monitor_routes,    add_file_routes,
          add_job_write_routes, add_job_read_routes,   add_node_routes,       add_node_pool_routes,
          add_scaling_routes,   add_search_routes,     add_service_routes,    add_keyring_routes,
          add_variable_routes,  add_why_routes,        add_acl_routes,        add_backup_routes,
          add_namespace_routes, add_server_routes}) {
      add(all);
    }
    return all;
  }();
  return table;
}

void run(call& asked, const route& chosen) {
  if (chosen.writes && asked.agent.journal->saturated()) {
    refuse(fault::overloaded, "the server's disk is behind: try again shortly");
  }
  if (chosen.admits_workloads) admit_workload(asked);
  if (chosen.is_reusable && serve_unchanged(asked)) return;
  const auto step = [&chosen](call& same) {
    if (chosen.read != nullptr) return serve_view(same, chosen.read, chosen.is_reusable);
    chosen.act(same);
  };
  if (chosen.is_slow || asked.request.body.size() > small_body_bytes) return asked.on_worker(step);
  step(asked);
}

// An actor's path on a client begins "client/NODE/".
std::string node_of_actor(const call& asked) {
  constexpr std::string_view on_client = "client/";
  const auto& path = asked.text("path");
  if (!path.starts_with(on_client)) return path.empty() ? asked.text("node") : "";
  return path.substr(on_client.size(), path.find('/', on_client.size()) - on_client.size());
}

std::string node_named_by(const call& asked) {
  const auto& in_query = asked.text("node_id");
  return in_query.empty() ? asked.body<pb::NodeMetaRequest>().node_id() : in_query;
}

bool belongs_here(const call& asked, const route& chosen) {
  const auto* node = asked.agent.client;
  switch (chosen.where) {
    case home::agent:
      return true;
    case home::any_server:
    case home::server:
      return false;
    case home::allocation:
      return node != nullptr && node->placement(asked.id) != nullptr;
    case home::named:
      if (asked.text("node_id").empty()) return asked.text("server_id").empty();
      break;
    case home::actor:
      return node != nullptr && asked.text("node_id") == node->node_id();
    case home::node:
      break;
  }
  const auto named = node_named_by(asked);
  if (named.empty() && node == nullptr)
    refuse(fault::invalid, "this agent is not a client: name one with ?node_id");
  return node != nullptr && (named.empty() || named == node->node_id());
}

duration next_pause(duration held) { return std::clamp<duration>(held / 4, 1ms, 100ms); }

void pass_to_node(call& asked, const route& chosen, duration held = {}) {
  const auto records = asked.agent.store->read();
  const auto node_id =
      chosen.where != home::allocation
          ? node_named_by(asked)
          : require(records.find_by_id<pb::Placement>(asked.id), "allocation")->node_id();
  const auto node = require(records.find_by_id<pb::Node>(node_id), "node");
  if (node->status() == pb::NODE_DOWN || node->status() == pb::NODE_DISCONNECTED) {
    refuse(fault::not_found, "node {} ({}) is {}", node->name(), node->id(),
           json::text_of(node->status()));
  }
  if (held < node_hold_limit && !asked.agent.switchboard->reaches(*node)) {
    const auto pause = next_pause(held);
    return asked.after(
        pause, [&chosen, held, pause](call& same) { pass_to_node(same, chosen, held + pause); });
  }
  asked.agent.switchboard->call(*node, std::move(asked.request), asked.out);
}

result<> servers_ready(const context& agent) {
  if (agent.leader == nullptr) return agent.uplink->reachable();
  if (agent.leader->leading()) return {};
  return fail(fault::unavailable, "No cluster leader");
}

void pass_to_servers(call& asked, const route& chosen, duration held = {}) {
  auto& agent = asked.agent;
  if (const auto ready = servers_ready(agent); !ready) {
    if (held >= hold_limit) throw refusal(ready.error());
    const auto pause = next_pause(held);
    return asked.after(
        pause, [&chosen, held, pause](call& same) { pass_to_servers(same, chosen, held + pause); });
  }
  if (agent.leader == nullptr) return agent.uplink->forward(std::move(asked.request), asked.out);
  if (const auto& region = asked.text("region");
      !region.empty() && region != agent.config.region()) {
    refuse(fault::invalid, R"(No path to region "{}": this is "{}")", region,
           agent.config.region());
  }
  const bool names_server =
      (chosen.where == home::named || chosen.where == home::actor) && asked.text("node_id").empty();
  if (chosen.where == home::server || names_server) return run(asked, chosen);
  pass_to_node(asked, chosen);
}

void dispatch(call& asked, source from) {
  spdlog::debug("http: {} {}", asked.request.method, asked.path());
  const auto match = routes().find(asked.request.method, asked.path());
  if (!match.path_exists) refuse(fault::not_found, "no such endpoint: {}", asked.path());
  if (match.found == nullptr) {
    return asked.out->send_text(
        405, fmt::format("{} does not take {}", asked.path(), asked.request.method));
  }
  const auto& chosen = *match.found;
  asked.id = percent_decode(match.id, false);
  asked.parse_query();
  check_workload_route(asked, chosen);
  if (chosen.where == home::actor) asked.query["node_id"] = node_of_actor(asked);
  if (from == source::server && chosen.where == home::server) {
    refuse(fault::invalid, "a node cannot answer {}", asked.path());
  }
  if (from == source::server || belongs_here(asked, chosen)) return run(asked, chosen);
  pass_to_servers(asked, chosen);
}

}  // namespace

http::handler make_handler(context& agent, source from) {
  return [&agent, from](http::request asked, std::shared_ptr<http::responder> out) {
    std::make_shared<call>(agent, std::move(asked), std::move(out))->attempt([from](call& fresh) {
      dispatch(fresh, from);
    });
  };
}

}  // namespace troupe::gateway
