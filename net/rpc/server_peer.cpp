#include "net/rpc/server_peer.hpp"

#include <mutex>

#include "spec/text/utf8.hpp"

namespace troupe::rpc {
namespace {

using drivers::http::response;
using answer = std::function<void(result<response>)>;

// Gathers a reply, and gives it or a failure once.
class whole_reply final : public http::responder {
 public:
  whole_reply(runtime::system& timers, std::size_t max_bytes, answer done)
      : timers_(timers), max_bytes_(max_bytes), done_(std::move(done)) {}
  whole_reply(const whole_reply&) = delete;
  whole_reply& operator=(const whole_reply&) = delete;
  // It leaves its timer be, as this may come after the timers' own end.
  ~whole_reply() override {
    if (done_) done_(fail(fault::unavailable, "the server's reply was broken off"));
  }

  // Call it before anything else.
  static void limit(const std::shared_ptr<whole_reply>& reply, duration timeout,
                    const std::stop_token& cancel) {
    const auto give_up = [weak = std::weak_ptr(reply)] {
      if (const auto open = weak.lock()) open->give_up("the servers did not answer in time");
    };
    {
      const std::scoped_lock lock(reply->mutex_);
      reply->timer_ = reply->timers_.after(timeout, give_up);
    }
    reply->on_cancel_.emplace(cancel, give_up);
  }

  void send(http::head first, http::body whole) override {
    begin(std::move(first));
    if (whole) write(*whole, [] {});
    end();
  }

  void begin(http::head first) override {
    gathered_.status = first.status;
    for (auto& [name, value] : first.headers) gathered_.headers[spec::to_lower(name)] = value;
  }

  void write(std::string piece, std::function<void()> written) override {
    gathered_.body += piece;
    if (gathered_.body.size() > max_bytes_) {
      give_up("the server's reply is too large");
    } else if (written) {
      written();
    }
  }

  void end() override { finish(std::move(gathered_)); }

  void on_gone(std::function<void()> then) override {
    std::unique_lock lock(mutex_);
    if (done_) {
      gone_ = std::move(then);
      return;
    }
    lock.unlock();
    then();
  }

 private:
  void give_up(std::string_view why) {
    if (const auto gone = finish(fail(fault::unavailable, "{}", why))) gone();
  }

  std::function<void()> finish(result<response> outcome) {
    std::unique_lock lock(mutex_);
    const auto done = std::exchange(done_, nullptr);
    auto gone = std::exchange(gone_, nullptr);
    const auto timer = timer_;
    lock.unlock();
    if (!done) return gone;
    timers_.cancel(timer);
    done(std::move(outcome));
    return gone;
  }

  runtime::system& timers_;
  const std::size_t max_bytes_;
  response gathered_;
  std::mutex mutex_;
  answer done_;
  std::function<void()> gone_;
  runtime::timer_id timer_;
  std::optional<std::stop_callback<std::function<void()>>> on_cancel_;
};

class server_peer final : public drivers::http::peer {
 public:
  server_peer(runtime::system& timers, http::handler forward)
      : timers_(timers), forward_(std::move(forward)) {}

  void send(drivers::http::request asked, std::stop_token cancel, answer done) override {
    for (auto& [name, value] : asked.headers) name = spec::to_lower(name);
    const auto reply =
        std::make_shared<whole_reply>(timers_, asked.max_reply_bytes, std::move(done));
    whole_reply::limit(reply, asked.timeout, cancel);
    forward_({.method = std::move(asked.method),
              .target = std::move(asked.target),
              .headers = std::move(asked.headers),
              .body = std::move(asked.body)},
             reply);
  }

 private:
  runtime::system& timers_;
  http::handler forward_;
};

}  // namespace

std::shared_ptr<drivers::http::peer> make_server_peer(runtime::system& timers,
                                                      http::handler forward) {
  return std::make_shared<server_peer>(timers, std::move(forward));
}

}  // namespace troupe::rpc
