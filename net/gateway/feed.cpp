#include "net/gateway/feed.hpp"

#include <atomic>
#include <mutex>

namespace troupe::gateway {
namespace {

// Only its heartbeat's timer owns it, so it cannot outlive the agent's parts.
class running_feed : public std::enable_shared_from_this<running_feed> {
 public:
  running_feed(call& asked, std::string heartbeat)
      : call_(asked.shared_from_this()), agent_(asked.agent), heartbeat_(std::move(heartbeat)) {}

  void start(const feed& described) {
    const std::scoped_lock lock(mutex_);
    wake_ = [weak = weak_from_this(), &workers = agent_.workers,
             posted = std::make_shared<std::atomic<bool>>()] {
      if (posted->exchange(true)) return;
      workers.post([weak, posted] {
        *posted = false;
        if (const auto self = weak.lock()) self->step();
      });
    };
    source_ = described.open(wake_);
    call_->out->begin(
        {200, {{"Content-Type", described.content_type}, {"Cache-Control", "no-cache"}}});
    call_->out->on_gone(then_wake([](running_feed& self) { self.over_ = true; }));
    tick();
  }

 private:
  template <class Note>
  std::function<void()> then_wake(Note note) {
    return [weak = weak_from_this(), note] {
      const auto self = weak.lock();
      if (!self) return;
      note(*self);
      self->wake_();
    };
  }

  void tick() {
    if (released_) return;
    heartbeat_due_ = true;
    wake_();
    agent_.timers->after(heartbeat_interval, [self = shared_from_this()] { self->tick(); });
  }

  void step() {
    const std::scoped_lock lock(mutex_);
    if (over_) {
      source_ = nullptr;
      call_ = nullptr;
      released_ = true;
    } else if (!writing_) {
      write_next();
    }
  }

  void write_next() {
    feed_piece next{.cuts_off = true};  // If the source throws.
    call_->attempt([&](call&) { next = source_(); });
    if (heartbeat_due_.exchange(false) && next.bytes.empty()) next.bytes = heartbeat_;
    if (next.bytes.empty() && !next.cuts_off) return;
    writing_ = true;
    call_->out->write(std::move(next.bytes), then_wake([last = next.cuts_off](running_feed& self) {
                        if (last) self.over_ = true;
                        self.writing_ = last;
                      }));
  }

  std::mutex mutex_;  // For the call and the source.
  std::shared_ptr<call> call_;
  feed::source source_;
  context& agent_;
  const std::string heartbeat_;
  std::function<void()> wake_;
  std::atomic<bool> heartbeat_due_ = false;
  std::atomic<bool> writing_ = false;
  std::atomic<bool> over_ = false;
  std::atomic<bool> released_ = false;
};

}  // namespace

void serve_feed(call& asked, const feed& described) {
  std::make_shared<running_feed>(asked, described.heartbeat)->start(described);
}

}  // namespace troupe::gateway
