#include "net/gateway/events/log.hpp"
#include "net/gateway/feed.hpp"
#include "net/gateway/routes.hpp"

namespace troupe::gateway {
namespace {

void stream_events(call& asked) {
  const auto& agent = asked.agent;
  if (agent.events == nullptr) {
    refuse(fault::invalid, "the event stream is off: the server sets enable_event_broker = false");
  }
  const auto index = asked.number("index").value_or(0);
  const event_filter wanted(asked.all("topic"), asked.space());
  const auto open = [&](std::function<void()> wake) -> feed::source {
    return [reader = std::make_shared<event_log::reader>(*agent.events, index, wanted, wake),
            &records = *agent.store]() -> feed_piece {
      auto lines = reader->read(records);
      if (lines) return {std::move(*lines)};
      return {fmt::format("{{\"Error\":\"{}\"}}\n", lines.error().message), true};
    };
  };
  serve_feed(asked, {.content_type = "application/json", .heartbeat = "{}\n", .open = open});
}

}  // namespace

void add_event_routes(route_table& routes) {
  routes.serve(method::get, "/v1/event/stream", home::server, stream_events);
}

}  // namespace troupe::gateway
