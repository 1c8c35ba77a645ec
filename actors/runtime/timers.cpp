#include "actors/runtime/timers.hpp"

namespace troupe::runtime {

timer_id timers::add(duration due, std::function<void()> then) {
  const std::lock_guard lock(mutex_);
  const timer_id timer{due, ++added_};
  pending_.emplace(timer, std::move(then));
  if (due < asleep_until_) {
    asleep_until_ = due;
    earlier_.notify_one();
  }
  return timer;
}

void timers::cancel(timer_id timer) {
  std::unique_lock lock(mutex_);
  const auto cancelled = pending_.extract(timer);
  lock.unlock();  // What the callback holds may use timers as it is destroyed.
}

bool timers::fire_next(duration limit, const std::function<void(duration)>& arrive) {
  std::unique_lock lock(mutex_);
  if (pending_.empty() || pending_.begin()->first.due > limit) return false;
  const auto next = pending_.extract(pending_.begin());
  lock.unlock();
  arrive(next.key().due);
  next.mapped()();
  return true;
}

void timers::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (fire_next(monotonic_now(), [](duration) {})) continue;
    std::unique_lock lock(mutex_);
    auto until = monotonic_now() + std::chrono::hours(1);
    if (!pending_.empty()) until = std::min(until, pending_.begin()->first.due);
    asleep_until_ = until;
    earlier_.wait_until(lock, stop, std::chrono::steady_clock::time_point(until),
                        [&] { return asleep_until_ < until; });
  }
}

duration timers::monotonic_now() { return std::chrono::steady_clock::now().time_since_epoch(); }

}  // namespace troupe::runtime
