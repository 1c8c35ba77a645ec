#include "net/gateway/gateway.hpp"

#include <spdlog/spdlog.h>

#include "net/gateway/access/admission.hpp"
#include "net/gateway/events/resume.hpp"
#include "net/gateway/route_lists.hpp"
#include "net/gateway/routing.hpp"
#include "net/gateway/signpost.hpp"

namespace troupe::gateway {
namespace {

// An actor's path on a client begins "client/NODE/".
std::string node_of_actor(const call& asked) {
  constexpr std::string_view on_client = "client/";
  const auto& path = asked.text("path");
  if (!path.starts_with(on_client)) return path.empty() ? asked.text("node") : "";
  return path.substr(on_client.size(), path.find('/', on_client.size()) - on_client.size());
}

void dispatch(call& asked, source from) {
  spdlog::debug("http: {} {}", asked.request.method, asked.path());
  if (from == source::agent) {
    auto serving = asked.agent.routing->begin_forwarded();
    if (!serving) return asked.out->send_text(rpc::misdirected, "the server is shutting down");
    // A read that is cut off is sent again.
    if (asked.request.method != "GET") hold_until_answered(asked, std::move(serving));
  }
  const auto match = all_routes().find(asked.request.method, asked.path());
  if (!match.path_exists) refuse(fault::not_found, "no such endpoint: {}", asked.path());
  if (match.found == nullptr) {
    return asked.out->send_text(
        405, fmt::format("{} does not take {}", asked.path(), asked.request.method));
  }
  asked.chosen = match.found;
  asked.id = percent_decode(match.id, false);
  asked.parse_query();
  const auto where = asked.chosen->where;
  if (where == home::actor) asked.query["node_id"] = node_of_actor(asked);
  if (from == source::caller && streams_only_services(asked)) {
    return stream_through_elections(asked);
  }
  if (from != source::server) return steer(asked);
  if (where == home::server || where == home::any_server || where == home::agent) {
    refuse(fault::invalid, "a node cannot answer {}", asked.path());
  }
  perform(asked);
}

}  // namespace

const route_table& all_routes() {
  static const route_table table = [] {
    route_table all;
    for (const auto add :
         {add_actor_routes,      add_agent_routes,      add_allocation_routes, add_client_routes,
          add_cluster_routes,    add_deployment_routes, add_evaluation_routes, add_event_routes,
          add_exec_routes,       add_metric_routes,     add_monitor_routes,    add_file_routes,
          add_job_write_routes,  add_job_read_routes,   add_node_routes,       add_node_pool_routes,
          add_scaling_routes,    add_search_routes,     add_service_routes,    add_keyring_routes,
          add_variable_routes,   add_why_routes,        add_acl_routes,        add_backup_routes,
          add_namespace_routes,  add_server_routes,     add_browse_routes,     add_watch_routes,
          add_job_status_routes, add_check_routes,      add_lacking_routes}) {
      add(all);
    }
    add_openapi_routes(all);
    bind_rules(all);
    return all;
  }();
  return table;
}

http::handler make_handler(context& agent, source from) {
  return [&agent, from](http::request asked, std::shared_ptr<http::responder> out) {
    std::make_shared<call>(agent, std::move(asked), std::move(out))->attempt([from](call& fresh) {
      dispatch(fresh, from);
    });
  };
}

bool streams_body(std::string_view method, std::string_view target) {
  static const auto streamed = [] {
    std::vector<std::string_view> prefixes;
    for (const auto& each : all_routes().all()) {
      if (each.streams_body) prefixes.push_back(each.prefix);
    }
    return prefixes;
  }();
  // Every request is asked about, and few need the whole table.
  if (std::ranges::none_of(streamed, [&](auto prefix) { return target.starts_with(prefix); })) {
    return false;
  }
  const auto* found = all_routes().find(method, target.substr(0, target.find('?'))).found;
  return found != nullptr && found->streams_body;
}

}  // namespace troupe::gateway
