#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>

#include "actors/runtime/system.hpp"

namespace troupe::runtime {

// Timers that can be cancelled. CAF's cannot, and each would keep its actor alive until due.
class timers {
 public:
  timer_id add(duration due, std::function<void()> then);
  void cancel(timer_id timer);

  // Fires the earliest timer if it is due by `limit`, after passing its time to `arrive`.
  bool fire_next(duration limit, const std::function<void(duration)>& arrive);

  // Fires timers as the monotonic clock reaches them.
  void run(const std::stop_token& stop);
  static duration monotonic_now();

 private:
  std::mutex mutex_;
  std::condition_variable_any earlier_;
  std::map<timer_id, std::function<void()>> pending_;
  std::uint64_t added_ = 0;
  duration asleep_until_ = duration::max();
};

}  // namespace troupe::runtime
