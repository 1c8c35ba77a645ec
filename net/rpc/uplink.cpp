#include "net/rpc/uplink.hpp"

#include <spdlog/spdlog.h>
#include <algorithm>
#include <utility>

#include "net/rpc/methods.hpp"
#include "net/rpc/relay.hpp"

namespace troupe::rpc {
namespace {

using namespace std::chrono_literals;

// A server that is just starting turns a node away a few times, which is no cause for a warning.
constexpr int failures_before_warning = 5;

// Doubles up to about a second, and varies so that a fleet does not return all at once.
duration pause_after(int failures) {
  const duration longest = std::min<duration>(5ms * (1U << std::min(failures, 8)), 1s);
  const auto spread = static_cast<std::uint64_t>(longest.count() / 2);
  return longest - duration(system_entropy().next() % spread);
}

}  // namespace

uplink::uplink(runtime::system& timers, std::vector<std::shared_ptr<channel>> servers, bool quiet)
    : timers_(timers), servers_(std::move(servers)), quiet_(quiet) {}

void uplink::start(client::link& node, std::optional<attendance> attends) {
  node_ = &node;
  attends_ = std::move(attends);
  connect_after({});
}

void uplink::connect_after(duration pause) {
  timers_.after(pause, [weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->connect();
  });
}

std::shared_ptr<channel> uplink::current() const {
  const std::scoped_lock lock(mutex_);
  return servers_[turn_ % servers_.size()];
}

void uplink::connect() {
  const auto server = current();
  const auto session = server->dial(methods::session);
  // First, so that a node which the servers hold ready can also be called.
  const auto calls = attends_ ? attend(server, session) : nullptr;
  session->listen(
      {.message = [this, session](const std::string& bytes) { receive(*session, bytes); },
       .closed =
           [this, calls](const error& why) {
             if (calls) calls->close(why);
             closed(why);
           },
       .opened = [this, session] { opened(session); }});
}

std::shared_ptr<stream> uplink::attend(const std::shared_ptr<channel>& server,
                                       const std::shared_ptr<stream>& session) {
  auto calls = server->dial(methods::attend);
  calls->listen({.message = [this, server](const std::string& bytes) { answer(*server, bytes); },
                 .closed =
                     [this, session](const error& why) {
                       // The session usually ends at the same moment, and knows better why.
                       timers_.after(100ms, [session, why] { session->close(why); });
                     }});
  calls->write(attends_->credentials);
  return calls;
}

void uplink::answer(channel& server, const std::string& call_bytes) {
  pb::HttpCall call;
  if (!call.ParseFromString(call_bytes)) return;
  const auto over = server.dial(methods::answer);
  auto writer = std::make_shared<reply_writer>(over);
  over->listen({.message = [writer](const std::string& bytes) { writer->receive(bytes); },
                .closed = [writer](const error&) { writer->closed(); }});
  pb::HttpPart opening;
  opening.set_call_id(call.id());
  over->write(opening);
  attends_->serve(to_request(std::move(call)), writer->responder());
}

void uplink::opened(const std::shared_ptr<stream>& session) {
  {
    const std::scoped_lock lock(mutex_);
    connected_ = true;
  }
  node_->connected([session](const pb::ClientMessage& message) { session->write(message); });
}

void uplink::receive(stream& session, const std::string& bytes) {
  pb::ServerMessage message;
  if (!message.ParseFromString(bytes))
    return session.close({fault::invalid, "not a server's message"});
  if (!std::exchange(heard_, true) && !quiet_)
    spdlog::info("joined the server at {}", current()->address());
  failures_ = 0;
  node_->receive(std::move(message));
}

void uplink::closed(const error& why) {
  const auto trouble = fmt::format("{}: {}", current()->address(), why.message);
  std::unique_lock lock(mutex_);
  const bool was_connected = std::exchange(connected_, false);
  trouble_ = trouble;
  ++turn_;
  lock.unlock();
  if (was_connected) node_->disconnected();
  heard_ = false;
  if (++failures_ == failures_before_warning && !quiet_) {
    spdlog::warn("cannot join a server, and will keep trying: {}", trouble);
  }
  connect_after(pause_after(failures_));
}

result<> uplink::reachable() const {
  const std::scoped_lock lock(mutex_);
  if (connected_) return {};
  return fail(fault::unavailable, "no server can be reached: {}", trouble_);
}

void uplink::forward(http::request asked, std::shared_ptr<http::responder> out) {
  const auto over = current()->dial(methods::forward);
  auto reader = std::make_shared<reply_reader>(over, std::move(out));
  over->listen({.message = [reader](const std::string& bytes) { reader->receive(bytes); },
                .closed = [reader](const error& why) { reader->closed(why); }});
  over->write(to_call(std::move(asked)));
}

}  // namespace troupe::rpc
