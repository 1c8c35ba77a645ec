#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

namespace troupe::drivers {

// Threads for work that may block. Jobs with one key run one at a time, in order. Threads are
// added as jobs overlap, up to a limit, so a job that hangs holds up only its own key.
class workers {
 public:
  using job = std::function<void()>;

  explicit workers(std::size_t max_threads) : max_threads_(max_threads) {}
  workers(const workers&) = delete;
  workers& operator=(const workers&) = delete;
  ~workers() { stop(); }

  void post(const std::string& key, job work);
  // Waits for the jobs that are running, and drops all others from now on.
  void stop();

 private:
  void serve();

  const std::size_t max_threads_;
  std::mutex mutex_;
  std::condition_variable wanted_;
  std::unordered_map<std::string, std::deque<job>> queues_;  // Keys that are ready or running.
  std::deque<std::string> ready_;
  std::vector<std::thread> threads_;
  std::size_t idle_ = 0;
  bool stopped_ = false;
};

}  // namespace troupe::drivers
