// What a node answers under /v1/client, apart from files.
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <future>

#include "net/api.pb.h"
#include "net/gateway/routes.hpp"
#include "net/rpc/uplink.hpp"
#include "spec/config/endpoint.hpp"

namespace troupe::gateway {
namespace {

using namespace std::chrono_literals;

runtime::reply<void> empty_reply(call& asked) {
  return asked.when_done<void>([](const call& same) { same.reply_json("{}"); });
}

template <class Message>
runtime::reply<Message> message_reply(call& asked) {
  return asked.when_done<Message>(
      [](const call& same, const Message& given) { same.reply(given); });
}

void host_stats(call& asked) { asked.reply(require(asked.agent.client->host_usage())); }

void read_meta(call& asked) { asked.reply(asked.agent.client->meta()); }

void apply_meta(call& asked) {
  const auto request = asked.body<pb::NodeMetaRequest>();
  std::map<std::string, std::optional<std::string>> changes;
  for (const auto& [key, value] : request.meta().fields()) {
    if (!value.has_string_value() && !value.has_null_value()) {
      refuse(fault::invalid, "the value of meta \"{}\" must be a string, or null to unset it", key);
    }
    changes[key] = value.has_null_value() ? std::nullopt : std::optional(value.string_value());
  }
  if (changes.empty()) refuse(fault::invalid, "the request has no \"Meta\"");
  asked.agent.client->apply_meta(std::move(changes), message_reply<pb::NodeMeta>(asked));
}

void allocation_stats(call& asked) {
  asked.agent.client->allocation_usage(asked.id, asked.text("task"),
                                       message_reply<pb::AllocationUsage>(asked));
}

void signal(call& asked) {
  const auto request = asked.body<pb::TaskRequest>();
  // Nomad's default too.
  const auto name = request.signal().empty() ? "SIGKILL" : request.signal();
  asked.agent.client->signal(asked.id, request.task(), name, empty_reply(asked));
}

void restart(call& asked) {
  const auto request = asked.body<pb::TaskRequest>();
  asked.agent.client->restart(asked.id, request.task_name(), request.all_tasks(),
                              empty_reply(asked));
}

void collect(call& asked) { asked.agent.client->collect(asked.id, empty_reply(asked)); }

// False if the reader has gone.
bool write_and_wait(const call& asked, std::string_view piece) {
  auto taken = std::make_shared<std::promise<bool>>();
  auto outcome = taken->get_future();
  asked.out->write(std::string(piece), [taken = std::move(taken)] { taken->set_value(true); });
  while (outcome.wait_for(100ms) != std::future_status::ready) {
    if (asked.agent.stopping) return false;
  }
  try {
    return outcome.get();
  } catch (const std::future_error&) {
    return false;  // The callback was dropped uncalled.
  }
}

void write_snapshot(const call& asked) {
  bool begun = false;
  const auto written = asked.agent.client->write_disk(asked.id, [&](std::string_view piece) {
    if (!std::exchange(begun, true))
      asked.out->begin({200, {{"Content-Type", "application/x-tar"}}});
    return write_and_wait(asked, piece);
  });
  if (!begun) require(written);
  // Without end(), the reader sees that the archive was cut short.
  if (written) asked.out->end();
}

void snapshot(call& asked) {
  asked.agent.transfers.post([self = asked.shared_from_this()] { self->attempt(write_snapshot); });
}

rpc::uplink& uplink_of(const call& asked) {
  if (asked.agent.uplink == nullptr) refuse(fault::invalid, "this agent is not a client");
  return *asked.agent.uplink;
}

void list_servers(call& asked) {
  json_list list;
  for (const auto& server : uplink_of(asked).servers()) list.add(server);
  asked.reply_json(list.finish());
}

void replace_servers(call& asked) {
  std::vector<std::string> addresses =
      absl::StrSplit(absl::StrJoin(asked.all("address"), ","), ',', absl::SkipEmpty());
  if (addresses.empty()) refuse(fault::invalid, "name at least one server with ?address");
  for (auto& each : addresses) {
    auto parsed = spec::parse_endpoint(each);
    if (!parsed) refuse(fault::invalid, "?address: {:?} is not HOST or HOST:PORT", each);
    if (parsed->port == 0) parsed->port = spec::standard_rpc_port;
    each = parsed->text();
  }
  uplink_of(asked).replace(addresses);
  asked.out->send_text(200, "");
}

}  // namespace

void add_client_routes(route_table& routes) {
  routes.serve(method::get, "/v1/agent/servers", home::agent, list_servers);
  routes.serve(method::put, "/v1/agent/servers", home::agent, replace_servers);
  routes.serve(method::get, "/v1/client/stats", home::node, host_stats).slow();
  routes.serve(method::get, "/v1/client/metadata", home::node, read_meta);
  routes.serve(method::put, "/v1/client/metadata", home::node, apply_meta);
  routes.serve(method::get, "/v1/client/allocation/*/stats", home::allocation, allocation_stats);
  routes.serve(method::get, "/v1/client/allocation/*/snapshot", home::allocation, snapshot);
  routes.serve(method::put, "/v1/client/allocation/*/signal", home::allocation, signal);
  routes.serve(method::put, "/v1/client/allocation/*/restart", home::allocation, restart);
  // Nomad's clients collect with GET.
  for (const auto verb : {method::get, method::put}) {
    routes.serve(verb, "/v1/client/gc", home::node, collect);
    routes.serve(verb, "/v1/client/allocation/*/gc", home::allocation, collect);
  }
}

}  // namespace troupe::gateway
