#include "net/gateway/events/resume.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "net/gateway/routing.hpp"

namespace troupe::gateway {
namespace {

constexpr duration look_interval = std::chrono::milliseconds(250);

// The caller's side, which outlasts each leader's answer.
struct whole_stream {
  explicit whole_stream(const call& asked) : first(asked) {}

  void caller_left() {
    std::unique_lock lock(mutex);
    over = true;
    const auto tell = std::exchange(gone, nullptr);
    lock.unlock();
    if (tell) tell();
  }

  const call first;
  std::atomic<bool> begun = false;
  std::atomic<bool> writing = false;
  std::atomic<bool> over = false;
  std::mutex mutex;
  std::function<void()> gone;  // The current leg's.
};

// One leader's answer. It passes on whole lines only, so that the next leg can follow any of them.
class leg final : public http::responder {
 public:
  explicit leg(std::shared_ptr<whole_stream> whole) : whole_(std::move(whole)) {}

  void send(http::head first, http::body content) override {
    constexpr int least_worth_retrying = 429;
    if (whole_->begun && first.status >= least_worth_retrying) return;
    whole_->over = true;
    whole_->first.out->send(std::move(first), std::move(content));
  }

  void begin(http::head first) override {
    if (!whole_->begun.exchange(true)) whole_->first.out->begin(std::move(first));
  }

  void write(std::string piece, std::function<void()> written) override {
    if (!written) written = [] {};
    held_ += piece;
    const auto whole_lines = held_.rfind('\n') + 1;
    if (whole_lines == 0) return whole_->first.agent.workers.post(std::move(written));
    auto lines = held_.substr(0, whole_lines);
    held_.erase(0, whole_lines);
    whole_->writing = true;
    whole_->first.out->write(std::move(lines),
                             [weak = std::weak_ptr(whole_), written = std::move(written)] {
                               if (const auto whole = weak.lock()) whole->writing = false;
                               written();
                             });
  }

  void end() override {}

  void on_gone(std::function<void()> then) override {
    {
      const std::scoped_lock lock(whole_->mutex);
      whole_->gone = std::move(then);
    }
    if (whole_->over) whole_->caller_left();
  }

 private:
  std::shared_ptr<whole_stream> whole_;
  std::string held_;
};

std::weak_ptr<leg> open_leg(const std::shared_ptr<whole_stream>& whole) {
  const auto opened = std::make_shared<leg>(whole);
  const auto asked = std::make_shared<call>(whole->first);
  asked->out = opened;
  if (whole->begun) asked->request.headers.emplace_back(resumed_header, "1");
  asked->on_worker(steer);
  return opened;
}

// Only the timer keeps a stream between legs, so none outlives the agent's parts.
void tend(const std::shared_ptr<whole_stream>& whole, std::weak_ptr<leg> current) {
  if (whole->over) return;
  if (current.expired() && !whole->writing) current = open_leg(whole);
  whole->first.agent.timers->after(look_interval, [whole, current] { tend(whole, current); });
}

}  // namespace

bool streams_only_services(const call& asked) {
  if (asked.path() != "/v1/event/stream") return false;
  const auto topics = asked.all("topic");
  return !topics.empty() && std::ranges::all_of(topics, [](const std::string& each) {
    return each.substr(0, each.find(':')) == "Service";
  });
}

void stream_through_elections(call& asked) {
  const auto whole = std::make_shared<whole_stream>(asked);
  asked.out->on_gone([weak = std::weak_ptr(whole)] {
    if (const auto still = weak.lock()) still->caller_left();
  });
  tend(whole, {});
}

}  // namespace troupe::gateway
