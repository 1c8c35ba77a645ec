// The results of an allocation's checks, which only its node has.
#include <array>

#include "actors/client/services/standing.hpp"
#include "net/gateway/route_lists.hpp"
#include "net/services.pb.h"

namespace troupe::gateway {
namespace {

std::string status_text(client::services::status known) {
  constexpr std::array<std::string_view, 4> texts{"pending", "success", "warning", "failure"};
  return std::string(texts.at(static_cast<std::size_t>(known)));
}

void list_checks(call& asked) {
  const auto standing = require(asked.agent.client->services_of(asked.id));
  const auto placement = asked.agent.client->placement(asked.id);
  if (!standing || !placement) return asked.reply_json("{}");
  std::string json = "{";
  for (const auto& check : standing->checks) {
    pb::CheckResult shown;
    shown.set_id(check.id);
    shown.set_mode(check.gates_health ? "healthiness" : "readiness");
    shown.set_status(status_text(check.latest.found));
    shown.set_status_code(check.latest.http_status);
    shown.set_output(check.latest.output);
    shown.set_timestamp(check.since.time_since_epoch() / std::chrono::seconds(1));
    shown.set_group(state::name_of(*placement));
    shown.set_task(check.task);
    shown.set_service(check.service);
    shown.set_check(check.name);
    json += fmt::format(R"({}"{}":)", json.size() > 1 ? "," : "", check.id);
    json::append(json, shown);
  }
  asked.reply_json(json + "}");
}

}  // namespace

void add_check_routes(route_table& routes) {
  routes.serve(method::get, "/v1/client/allocation/*/checks", home::allocation, list_checks);
  routes.serve(method::get, "/v1/allocation/*/checks", home::allocation, list_checks);
}

}  // namespace troupe::gateway
