#include "net/gateway/access/admission.hpp"
#include "net/gateway/access/rules.hpp"
#include "net/gateway/events/log.hpp"
#include "net/gateway/events/resume.hpp"
#include "net/gateway/feed.hpp"
#include "net/gateway/routes.hpp"

namespace troupe::gateway {
namespace {

void stream_events(call& asked) {
  const auto& agent = asked.agent;
  if (agent.events == nullptr) {
    refuse(fault::invalid, "the event stream is off: the server sets enable_event_broker = false");
  }
  const bool is_resumed = !asked.request.header(resumed_header).empty();
  const auto index = is_resumed ? UINT64_MAX : asked.number("index").value_or(0);
  // The feed keeps the call for as long as its source.
  const event_filter wanted(asked.all("topic"), asked.space(),
                            [&asked](auto topic, auto space, auto key) {
                              return may_see_event(*asked.who, topic, space, key);
                            });
  const auto open = [&](std::function<void()> wake) -> feed::source {
    return [reader = std::make_shared<event_log::reader>(*agent.events, index, wanted, wake),
            &asked, owes_hint = is_resumed]() mutable -> feed_piece {
      try {
        if (!asked.agent.leader->leading()) refuse(fault::unavailable, "the leader has changed");
        check_still_admitted(asked, asked.agent.store->read());
        // Events may have been missed, and any line with an index makes Traefik read again.
        if (std::exchange(owes_hint, false)) {
          return {
              fmt::format("{{\"Index\":{},\"Events\":[]}}\n", asked.agent.store->read().index())};
        }
        return {require(reader->read(*asked.agent.store))};
      } catch (const refusal& refused) {
        std::string line = R"({"Error":)";
        json::append_string(line, refused.what());
        return {line + "}\n", true};
      }
    };
  };
  serve_feed(asked, {.content_type = "application/json", .heartbeat = "{}\n", .open = open});
}

}  // namespace

void add_event_routes(route_table& routes) {
  routes.serve(method::get, "/v1/event/stream", home::server, stream_events);
}

}  // namespace troupe::gateway
