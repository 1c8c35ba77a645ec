#include "net/rpc/uplink.hpp"

#include <google/protobuf/unknown_field_set.h>
#include <spdlog/spdlog.h>
#include <algorithm>
#include <utility>

#include "net/rpc/methods.hpp"
#include "net/rpc/relay.hpp"

namespace troupe::rpc {
namespace {

using namespace std::chrono_literals;

// A server that is just starting turns a node away a few times, which is no cause for a warning.
constexpr int failures_before_warning = 8;
constexpr duration watch_interval = 2s;
constexpr duration discovery_pause = 100ms;

// Doubles up to about a second, and varies so that a fleet does not return all at once.
duration pause_after(int failures) {
  const duration longest = std::min<duration>(5ms * (1U << std::min(failures, 8)), 1s);
  const auto spread = static_cast<std::uint64_t>(longest.count() / 2);
  return longest - duration(system_entropy().next() % spread);
}

// Short enough to try two more servers before the node is marked down. It grows, so that a leader
// that is only busy does not lose its whole fleet again and again.
duration patience(const pb::Welcome& last, int silences) {
  const duration interval(last.heartbeat_interval());
  const duration first = interval == 0s ? 3s : std::clamp<duration>(interval, 500ms, 3s);
  return first * (1U << std::min(silences, 4));
}

bool parse_without_versions(const std::string& bytes, pb::ServerMessage& into) {
  google::protobuf::UnknownFieldSet fields;
  if (!fields.ParseFromString(bytes)) return false;
  for (int i = 0; i < fields.field_count(); ++i) {
    auto& field = *fields.mutable_field(i);
    if (field.number() != pb::ServerMessage::kAssignmentsFieldNumber ||
        field.type() != google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
      continue;
    }
    google::protobuf::UnknownFieldSet inner;
    if (!inner.ParseFromString(field.length_delimited())) return false;
    inner.DeleteByNumber(pb::Assignments::kVersionsFieldNumber);
    inner.SerializeToString(field.mutable_length_delimited());
  }
  std::string rest;
  return fields.SerializeToString(&rest) && into.ParseFromString(rest);
}

}  // namespace

uplink::uplink(runtime::system& timers, const std::vector<std::shared_ptr<channel>>& servers,
               bool quiet, transport* wire)
    : timers_(timers), quiet_(quiet), wire_(wire) {
  for (const auto& each : servers) {
    given_.push_back(each->address());
    servers_.push_back(std::make_shared<courier>(each));
  }
}

void uplink::start(client::link& node, std::optional<attendance> attends) {
  node_ = &node;
  attends_ = std::move(attends);
  connect_after({});
}

void uplink::start_watching() { connect_after({}); }

void uplink::learn(const std::vector<std::string>& addresses) {
  const std::scoped_lock lock(mutex_);
  discovered_ = addresses;
  list_servers();
}

void uplink::replace(const std::vector<std::string>& addresses) {
  const std::scoped_lock lock(mutex_);
  given_ = addresses;
  list_servers();
}

void uplink::list_servers() {
  if (wire_ == nullptr) return;
  const auto before = std::exchange(servers_, {});
  const auto add = [&](const std::string& address) {
    const auto is_it = [&](const courier_ptr& one) { return one->server().address() == address; };
    if (std::ranges::any_of(servers_, is_it)) return;
    const auto known = std::ranges::find_if(before, is_it);
    servers_.push_back(known != before.end() ? *known
                                             : std::make_shared<courier>(wire_->connect(address)));
  };
  std::ranges::for_each(given_, add);
  std::ranges::for_each(welcome_.servers(), add);
  std::ranges::for_each(discovered_, add);
}

std::vector<std::string> uplink::servers() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> addresses;
  addresses.reserve(servers_.size());
  for (const auto& each : servers_) addresses.push_back(each->server().address());
  return addresses;
}

pb::Welcome uplink::welcome() const {
  const std::scoped_lock lock(mutex_);
  return welcome_;
}

uplink::courier_ptr uplink::after(const courier_ptr& tried) const {
  if (servers_.empty()) return nullptr;
  auto next = std::ranges::find(servers_, tried);
  if (next != servers_.end()) ++next;
  return next != servers_.end() ? *next : servers_.front();
}

void uplink::connect_after(duration pause) {
  timers_.after(pause, [weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->connect();
  });
}

void uplink::connect() {
  std::unique_lock lock(mutex_);
  const auto server = current_ = after(current_);
  if (!server) trouble_ = "none has been found yet";
  lock.unlock();
  if (!server) return connect_after(discovery_pause);
  const auto session = server->server().dial(node_ != nullptr ? methods::session : methods::watch);
  // First, so that a node which the servers hold ready can also be called.
  const auto calls = attends_ ? attend(server, session) : nullptr;
  expect_word(session);
  session->listen(
      {.message = [this, session](const std::string& bytes) { receive(*session, bytes); },
       .closed =
           [this, calls](const error& why) {
             if (calls) calls->close(why);
             closed(why);
           },
       .opened = [this, session] { opened(session); }});
}

std::shared_ptr<stream> uplink::attend(const courier_ptr& server,
                                       const std::shared_ptr<stream>& session) {
  auto calls = server->server().dial(methods::attend);
  calls->listen(
      {.message = [this, server](const std::string& bytes) { answer(server->server(), bytes); },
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
  if (node_ == nullptr) return keep_watching(session);
  node_->connected([weak = weak_from_this(), session](const pb::ClientMessage& message) {
    if (const auto self = weak.lock()) self->ask(session, message);
  });
}

void uplink::ask(const std::shared_ptr<stream>& session, const pb::ClientMessage& message) {
  if (message.has_heartbeat()) expect_word(session);
  session->write(message);
}

void uplink::keep_watching(const std::weak_ptr<stream>& session) {
  const auto open = session.lock();
  if (!open) return;
  pb::ClientMessage beat;
  beat.mutable_heartbeat();
  ask(open, beat);
  timers_.after(watch_interval, [weak = weak_from_this(), session] {
    if (const auto self = weak.lock()) self->keep_watching(session);
  });
}

// A server that is frozen or cut off closes nothing.
void uplink::expect_word(const std::shared_ptr<stream>& session) {
  const std::scoped_lock lock(mutex_);
  if (servers_.size() < 2) return;
  timers_.after(patience(welcome_, silences_),
                [weak = weak_from_this(), then = happenings_, awaited = std::weak_ptr(session)] {
                  const auto self = weak.lock();
                  if (const auto open = awaited.lock(); self && open)
                    self->leave_if_silent(*open, then);
                });
}

void uplink::leave_if_silent(stream& session, std::uint64_t since) {
  std::unique_lock lock(mutex_);
  if (happenings_ != since) return;
  ++happenings_;
  if (connected_) ++silences_;
  const auto silent = current_;
  // Its connection goes too: after a partition, TCP may wait for long before it sends again.
  if (wire_ != nullptr) {
    current_ = std::make_shared<courier>(wire_->connect(silent->server().address()));
    std::ranges::replace(servers_, silent, current_);
  }
  lock.unlock();
  if (!quiet_) spdlog::warn("the server at {} is silent", silent->server().address());
  session.abort();
  silent->abandon();
}

void uplink::receive(stream& session, const std::string& bytes) {
  pb::ServerMessage message;
  if (!(skips_versions_ ? parse_without_versions(bytes, message) : message.ParseFromString(bytes)))
    return session.close({fault::invalid, "not a server's message"});
  {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(heard_, true) && !quiet_)
      spdlog::info("joined the server at {}", current_->server().address());
    ++happenings_;
    silences_ = 0;
    if (message.has_welcome()) {
      const bool regrouped = !std::ranges::equal(welcome_.servers(), message.welcome().servers());
      welcome_ = message.welcome();
      if (regrouped) list_servers();
    }
  }
  failures_ = 0;
  if (node_ != nullptr) node_->receive(std::move(message));
}

void uplink::closed(const error& why) {
  std::unique_lock lock(mutex_);
  const auto trouble = trouble_ = fmt::format("{}: {}", current_->server().address(), why.message);
  const bool was_connected = std::exchange(connected_, false);
  heard_ = false;
  ++happenings_;
  spare_ = after(current_);
  lock.unlock();
  if (was_connected && node_ != nullptr) node_->disconnected();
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

void uplink::forward(http::request asked, std::shared_ptr<http::responder> out,
                     courier::returned again) {
  std::unique_lock lock(mutex_);
  if (!spare_) spare_ = after(nullptr);
  const auto server = heard_ ? current_ : spare_;
  lock.unlock();
  const auto come_back = [weak = weak_from_this(), server, out, again = std::move(again)](
                             const error& cause, bool taken) {
    if (const auto self = weak.lock()) {
      const std::scoped_lock moving(self->mutex_);
      self->spare_ = self->after(server);
    }
    const error why{fault::unavailable, "no server can be reached: " + cause.message};
    again ? again(why, taken) : out->send_error(why);
  };
  if (!server) return come_back({fault::unavailable, "none has been found yet"}, false);
  server->forward(std::move(asked), std::move(out), come_back);
}

void uplink::abandon_reads() {
  std::unique_lock lock(mutex_);
  const auto all = servers_;
  lock.unlock();
  for (const auto& each : all) each->abandon_reads();
}

}  // namespace troupe::rpc
