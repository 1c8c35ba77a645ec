// The changes that have been appended and not yet applied, and those who wait for them. Every
// method is safe from any thread, and none calls a waiter with a lock held.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "state/journal/journal.hpp"

namespace troupe::state {

// The changes of one log entry.
struct batch {
  std::vector<change> changes;
  std::size_t bytes = 0;
  std::uint64_t entry = 0;
};

class backlog {
 public:
  // As the journal's.
  std::optional<ticket> append(change& next, std::uint64_t term);
  ticket last() const;
  void when_applied(ticket awaited, std::function<void(bool applied)> then);
  bool saturated() const;

  void begin_spell(ticket first);
  void end_spell();  // Fails every waiter.
  void close();      // Refuses all further changes.

  // Of those with an index up to `through`, as many as make one entry.
  batch take(std::uint64_t through);
  void release(const batch& applied);
  std::uint64_t applied_index() const;
  bool empty() const { return unapplied_bytes_ == 0; }

  // For the thread that takes. It returns false if nothing stirred within `longest`.
  bool wait(std::optional<duration> longest);
  void stir();

 private:
  struct queued {
    change made;
    std::size_t bytes = 0;
  };

  struct waiter {
    std::uint64_t index = 0;
    std::function<void(bool)> then;
  };

  void tell_waiters(std::unique_lock<std::mutex> lock, std::uint64_t through, bool outcome);

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  bool stirred_ = false;
  bool closed_ = false;
  ticket last_;
  ticket applied_;
  std::deque<queued> queue_;
  std::deque<waiter> waiters_;  // By index. They come nearly in that order.
  std::atomic<std::size_t> unapplied_bytes_ = 0;
};

}  // namespace troupe::state
