#include "net/rpc/courier.hpp"

#include <atomic>
#include <optional>

#include "net/rpc/methods.hpp"
#include "net/rpc/relay.hpp"

namespace troupe::rpc {

bool only_reads(const http::request& asked) {
  return asked.method == "GET" && !asked.wants_websocket();
}

struct courier::errand {
  const std::shared_ptr<stream> over;
  const bool only_reads = false;
  std::atomic<bool> listening = false;
  std::atomic<bool> caller_left = false;
  bool forgotten = false;  // The courier's mutex guards it.

  // Only the transport's thread uses these, once it listens.
  std::shared_ptr<http::responder> out;  // Null once the request is answered or has come back.
  returned again;
  std::optional<reply_reader> reader;
  bool may_have_arrived = false;

  void receive(const std::string& bytes) {
    if (pb::HttpPart part;
        out && again && part.ParseFromString(bytes) && part.status() == misdirected) {
      const error why{fault::unavailable, part.data()};
      over->close(why);
      out = nullptr;
      return std::exchange(again, nullptr)(why, false);
    }
    again = nullptr;
    if (out) reader.emplace(over, std::exchange(out, nullptr));
    if (reader) reader->receive(bytes);
  }

  void closed(const error& cause, const std::string& address) {
    const error why{fault::unavailable, fmt::format("{}: {}", address, cause.message)};
    if (reader) return reader->closed(why);
    if (!out || caller_left) return;
    const bool harmless = only_reads || !may_have_arrived;
    if (again && harmless) return again(why, may_have_arrived);
    out->send_error({why.kind, fmt::format("the request could not be forwarded: {}{}", why.message,
                                           harmless ? "" : " (it may have been carried out)")});
  }
};

void courier::forward(http::request asked, std::shared_ptr<http::responder> out, returned again) {
  const auto sent = std::make_shared<errand>(server_->dial(methods::forward), only_reads(asked));
  // A stream that is aborted before it is listened to would never say that it has closed.
  out->on_gone([weak = std::weak_ptr(sent)] {
    const auto left = weak.lock();
    if (!left) return;
    left->caller_left = true;
    if (left->listening) left->over->abort();
  });
  if (sent->caller_left) return;
  sent->out = std::move(out);
  sent->again = std::move(again);
  const auto self = shared_from_this();
  sent->over->listen({.message =
                          [self, sent](const std::string& bytes) {
                            if (sent->out) self->forget(sent);
                            sent->receive(bytes);
                          },
                      .closed =
                          [self, sent](const error& why) {
                            self->forget(sent);
                            sent->closed(why, self->server_->address());
                          },
                      .opened = [sent] { sent->may_have_arrived = true; }});
  {
    const std::scoped_lock lock(mutex_);
    if (!sent->forgotten) unanswered_.insert(sent);
  }
  sent->listening = true;
  sent->caller_left ? sent->over->abort() : sent->over->write(to_call(std::move(asked)));
}

void courier::forget(const std::shared_ptr<errand>& over) {
  const std::scoped_lock lock(mutex_);
  over->forgotten = true;
  unanswered_.erase(over);
}

void courier::abandon_if(const std::function<bool(const errand&)>& wanted) {
  std::unique_lock lock(mutex_);
  const auto all = unanswered_;
  lock.unlock();
  for (const auto& each : all) {
    if (wanted(*each)) each->over->abort();
  }
}

void courier::abandon() {
  abandon_if([](const errand&) { return true; });
}

void courier::abandon_reads() { abandon_if(&errand::only_reads); }

}  // namespace troupe::rpc
