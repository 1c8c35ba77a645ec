#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "net/gateway/events/event.hpp"
#include "state/store/store.hpp"

namespace troupe::gateway {

// Recent events, for readers who each keep their own place. An event is encoded only when a reader
// wants it, and once for all readers who keep up. Safe from any thread.
class event_log {
 public:
  struct limits {
    std::size_t changes = 100;             // Kept for readers who come later,
    std::size_t idle_events = 10'000;      // but with no more events than this, or than `changes`.
    std::size_t waiting_events = 100'000;  // A reader who is further behind is cut off.
  };

  explicit event_log(limits chosen) : limits_(chosen) {}

  void publish(std::span<const state::change> applied);

  // For when leadership ends: what happens next is missed here, so every reader is cut off.
  void restart();

  // The events of one change.
  struct entry {
    std::uint64_t index = 0;
    std::vector<event> events;
    mutable std::vector<std::weak_ptr<const std::string>> encoded;
  };

  // For one thread at a time. The log must outlive it.
  class reader {
   public:
    // Starts at the first change that is kept and not before `index`, or else at the next to come.
    // `wake` is called with the log locked.
    reader(event_log& log, std::uint64_t index, event_filter wanted, std::function<void()> wake);
    reader(const reader&) = delete;
    reader& operator=(const reader&) = delete;
    ~reader();

    // The next part of a stream that has a line for each change; empty only at a line's end, when
    // there is no more for now. Fails once events have been dropped unread.
    result<std::string> read(const state::store& records);

   private:
    friend event_log;
    result<bool> take_entry();

    event_log& log_;
    const event_filter wanted_;
    const std::function<void()> wake_;
    std::uint64_t next_ = 0;  // The number of the entry after `entry_`. The log's mutex guards it.
    std::shared_ptr<const entry> entry_;
    std::size_t position_ = 0;
    bool line_open_ = false;
  };

 private:
  void leave(std::uint64_t place);
  void trim();
  std::shared_ptr<const std::string> encode(const entry& from, std::size_t position,
                                            event_writer& writer);

  const limits limits_;

  std::mutex mutex_;
  std::deque<std::shared_ptr<const entry>> entries_;
  std::uint64_t first_ = 0;  // The number of the first of them.
  std::uint64_t restarted_at_ = 0;
  std::size_t events_ = 0;
  std::set<reader*> readers_;
  std::map<std::uint64_t, std::size_t> places_;  // How many of them have each entry as their next.

  std::mutex encoding_;  // For these, and for each entry's `encoded`.
  std::deque<std::shared_ptr<const std::string>> recent_;
  std::size_t recent_bytes_ = 0;
};

}  // namespace troupe::gateway
