// An agent's log, as it is written.
#include <mutex>

#include "net/api.pb.h"
#include "net/gateway/feed.hpp"
#include "net/gateway/log_tap.hpp"
#include "net/gateway/routes.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::gateway {
namespace {

constexpr std::size_t max_backlog_bytes = std::size_t{1} << 20U;

// The lines that one reader has yet to get.
class backlog {
 public:
  void add(std::string_view line) {
    const std::scoped_lock lock(mutex_);
    if (waiting_.cuts_off) return;
    waiting_.cuts_off = waiting_.bytes.size() > max_backlog_bytes;
    if (!waiting_.cuts_off) waiting_.bytes += line;
  }

  feed_piece take() {
    const std::scoped_lock lock(mutex_);
    return {std::exchange(waiting_.bytes, {}), waiting_.cuts_off};
  }

 private:
  std::mutex mutex_;
  feed_piece waiting_;
};

spdlog::level::level_enum level_of(const call& asked) {
  const auto name = spec::to_lower(asked.text("log_level"));
  if (name.empty()) return spdlog::level::info;
  if (!spec::is_one_of(name, "trace debug info warn error off")) {
    refuse(fault::invalid, "Unknown log level \"{}\": use trace, debug, info, warn or error", name);
  }
  return spdlog::level::from_str(name);
}

feed_piece framed(feed_piece lines) {
  if (lines.bytes.empty()) return lines;
  pb::FileFrame frame;
  frame.set_data(std::move(lines.bytes));
  return {json::encode(frame), lines.cuts_off};
}

void monitor(call& asked) {
  const bool plain = asked.flag("plain");
  log_tap::listener wanted{.least = level_of(asked), .as_json = asked.flag("log_json")};
  const auto open = [&](std::function<void()> wake) -> feed::source {
    const auto lines = std::make_shared<backlog>();
    wanted.hear = [lines, wake = std::move(wake)](std::string_view line) {
      lines->add(line);
      wake();
    };
    return [lines, plain, listening = asked.agent.log->listen(wanted)] {
      return plain ? lines->take() : framed(lines->take());
    };
  };
  serve_feed(asked, {.content_type = plain ? "text/plain; charset=utf-8" : "application/json",
                     .heartbeat = plain ? "" : "{}",
                     .open = open});
}

}  // namespace

void add_monitor_routes(route_table& routes) {
  routes.serve(method::get, "/v1/agent/monitor", home::named, monitor);
}

}  // namespace troupe::gateway
