#include "net/rpc/switchboard.hpp"

#include <optional>
#include <vector>

#include "net/rpc/bridge.hpp"
#include "net/rpc/courier.hpp"
#include "net/rpc/methods.hpp"
#include "net/rpc/relay.hpp"
#include "state/base/entropy.hpp"

namespace troupe::rpc {
namespace {

void refuse_message(stream& over) {
  over.close({fault::invalid, "the message was not understood"});
}

void refuse(stream& over, const error& why) {
  over.listen({.message = [](const auto&) {}, .closed = [](const auto&) {}});
  over.close(why);
}

const error leader_changed{fault::unavailable, "the leader has changed"};
const error shutting_down{fault::unavailable, "the server is shutting down"};

}  // namespace

switchboard::switchboard(session_opener open_session, http::handler serve,
                         std::function<result<pb::Welcome>()> welcome)
    : open_session_(std::move(open_session)),
      serve_(std::move(serve)),
      welcome_(std::move(welcome)) {}

void switchboard::accept(std::string_view method, const std::shared_ptr<stream>& over) {
  if (method == methods::forward) return serve_forwarded(over);
  const bool lasts =
      method == methods::session || method == methods::attend || method == methods::watch;
  if (!lasts && method != methods::answer) {
    return refuse(*over, {fault::not_found, "this server has no such method"});
  }
  std::unique_lock lock(mutex_);
  const auto leader = leader_;
  const auto regrouped_at = regrouped_at_;
  lock.unlock();

  if (method == methods::watch) {
    run_watch(over);
  } else if (leader) {
    bridge(over, leader->dial(method), [this, over] { drop(over); });
  } else if (method == methods::session) {
    run_session(over);
  } else {
    lasts ? attend(over) : take_answer(over);
  }
  if (!lasts) return;

  // This is the transport's thread, so the stream cannot have ended yet.
  lock.lock();
  lasting_.insert(over);
  const bool outdated = leaving_ || regrouped_at != regrouped_at_;
  const auto why = leaving_ ? shutting_down : leader_changed;
  lock.unlock();
  if (outdated) over->close(why);
}

void switchboard::drop(const std::shared_ptr<stream>& over) {
  const std::scoped_lock lock(mutex_);
  lasting_.erase(over);
}

void switchboard::close_all(const error& why) {
  std::unique_lock lock(mutex_);
  const auto open = lasting_;
  lock.unlock();
  for (const auto& each : open) each->close(why);
}

void switchboard::relay_to(std::shared_ptr<channel> leader) {
  {
    const std::scoped_lock lock(mutex_);
    leader_ = std::move(leader);
    regrouped_at_ = std::chrono::steady_clock::now();
  }
  close_all(leader_changed);
}

duration switchboard::settled_for() {
  const std::scoped_lock lock(mutex_);
  return std::chrono::steady_clock::now() - regrouped_at_;
}

void switchboard::turn_away() {
  {
    const std::scoped_lock lock(mutex_);
    leaving_ = true;
  }
  close_all(shutting_down);
}

void switchboard::run_watch(const std::shared_ptr<stream>& over) {
  over->listen({.message =
                    [this, over](const std::string& /*heartbeat*/) {
                      auto word = welcome_();
                      if (!word) return over->close(word.error());
                      pb::ServerMessage message;
                      *message.mutable_welcome() = std::move(*word);
                      over->write(message);
                    },
                .closed = [this, over](const error&) { drop(over); }});
}

void switchboard::run_session(const std::shared_ptr<stream>& over) {
  auto session = std::make_shared<std::unique_ptr<leader::session>>();
  over->listen({.message =
                    [over, session](const std::string& bytes) {
                      pb::ClientMessage message;
                      if (!message.ParseFromString(bytes)) return refuse_message(*over);
                      (*session)->receive(std::move(message));
                    },
                .closed =
                    [this, over, session](const error&) {
                      session->reset();
                      drop(over);
                    }});
  // This is the transport's thread, so no message can come before the session exists.
  *session =
      open_session_({.send = [over](const pb::ServerMessage& message) { over->write(message); },
                     .close = [over](const error& why) { over->close(why); }});
}

void switchboard::serve_forwarded(const std::shared_ptr<stream>& over) {
  auto writer = std::make_shared<reply_writer>(over);
  over->listen({.message =
                    [this, over, writer, asked = false](const std::string& bytes) mutable {
                      if (std::exchange(asked, true)) return writer->receive(bytes);
                      pb::HttpCall call;
                      if (!call.ParseFromString(bytes)) return refuse_message(*over);
                      serve_(to_request(std::move(call)), writer->responder());
                    },
                .closed = [writer](const error&) { writer->closed(); }});
}

// Anyone may attend under any name. Calls go only to the stream that gave the stored secret.
void switchboard::attend(const std::shared_ptr<stream>& over) {
  auto node = std::make_shared<credentials>();
  over->listen({.message =
                    [this, over, node](const std::string& bytes) {
                      pb::NodeCredentials given;
                      if (!node->first.empty() || !given.ParseFromString(bytes) ||
                          given.node_id().empty() || given.secret_id().empty()) {
                        return refuse_message(*over);
                      }
                      *node = {given.node_id(), given.secret_id()};
                      const std::scoped_lock lock(mutex_);
                      nodes_[*node] = over;
                    },
                .closed =
                    [this, over, node](const error&) {
                      node_left(*node, over.get());
                      drop(over);
                    }});
}

void switchboard::node_left(const credentials& node, const stream* over) {
  std::vector<unanswered> stranded;
  {
    const std::scoped_lock lock(mutex_);
    // The node may be back already, on a newer stream.
    const auto known = nodes_.find(node);
    if (known != nodes_.end() && known->second.get() == over) nodes_.erase(known);
    std::erase_if(calls_, [&](const auto& entry) {
      if (entry.second.sent_over == over) stranded.push_back(entry.second);
      return entry.second.sent_over == over;
    });
  }
  for (const auto& each : stranded) {
    each.give_up(
        {fault::unavailable, fmt::format("node {} hung up before it answered", node.first)});
  }
}

bool switchboard::reaches(const pb::Node& node) {
  const std::scoped_lock lock(mutex_);
  return nodes_.contains({node.id(), node.secret_id()});
}

void switchboard::call(const pb::Node& node, http::request asked,
                       std::shared_ptr<http::responder> out,
                       std::function<void(const error&)> again) {
  unanswered waiting{.out = out, .again = only_reads(asked) ? std::move(again) : nullptr};
  auto call = to_call(std::move(asked));
  call.set_id(system_entropy().uuid());
  out->on_gone([this, id = call.id()] { claim(id); });
  std::unique_lock lock(mutex_);
  const auto known = nodes_.find({node.id(), node.secret_id()});
  if (known == nodes_.end()) {
    lock.unlock();
    return waiting.give_up(
        {fault::unavailable, fmt::format("node {} ({}) is not connected", node.name(), node.id())});
  }
  const auto over = known->second;
  waiting.sent_over = over.get();
  calls_[call.id()] = std::move(waiting);
  lock.unlock();
  over->write(call);
}

void switchboard::take_answer(const std::shared_ptr<stream>& over) {
  auto reader = std::make_shared<std::optional<reply_reader>>();
  over->listen({.message =
                    [this, over, reader](const std::string& bytes) {
                      if (*reader) return (*reader)->receive(bytes);
                      pb::HttpPart opening;
                      if (!opening.ParseFromString(bytes)) return refuse_message(*over);
                      auto out = claim(opening.call_id());
                      if (!out)
                        return over->close({fault::not_found, "nobody waits for this answer"});
                      reader->emplace(over, std::move(out));
                    },
                .closed =
                    [reader](const error& why) {
                      if (*reader) (*reader)->closed(why);
                    }});
}

std::shared_ptr<http::responder> switchboard::claim(const std::string& call_id) {
  const std::scoped_lock lock(mutex_);
  auto found = calls_.extract(call_id);
  return found ? std::move(found.mapped().out) : nullptr;
}

}  // namespace troupe::rpc
