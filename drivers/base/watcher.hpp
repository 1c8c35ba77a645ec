#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "drivers/base/descriptor.hpp"

namespace troupe::drivers {

using deadline = std::chrono::steady_clock::time_point;

inline deadline deadline_in(std::chrono::nanoseconds delay) {
  return std::chrono::steady_clock::now() + delay;
}

// One thread that sleeps on any number of descriptors.
class watcher {
 public:
  watcher();
  watcher(const watcher&) = delete;
  watcher& operator=(const watcher&) = delete;
  ~watcher() { stop(); }

  // Calls `then` once, on the watcher's thread: with true when `source` is readable or has hung
  // up, or with false at the deadline. A negative `source` waits for the deadline alone.
  // `source` must stay open until then, and have only this watch. `then` must not block.
  void watch(int source, deadline limit, std::function<void(bool)> then);
  // Likewise, for when `sink` can be written to.
  void watch_sink(int sink, std::function<void(bool)> then);
  // Drops every watch, from now on.
  void stop();

 private:
  struct entry {
    int source = -1;
    deadline limit;
    std::function<void(bool)> then;
  };

  void enter(entry added, std::uint32_t events);
  void serve();
  void fire(std::uint64_t number, bool ready);

  descriptor poller_;
  descriptor alarm_;
  std::mutex mutex_;
  std::map<std::uint64_t, entry> entries_;
  std::set<std::pair<deadline, std::uint64_t>> deadlines_;
  deadline sleeps_until_ = deadline::max();
  std::uint64_t last_number_ = 0;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace troupe::drivers
