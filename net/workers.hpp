#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace troupe::net {

// Threads for work that would hold up an I/O thread.
class workers {
 public:
  explicit workers(std::size_t threads);
  ~workers();

  // From any thread. After stop(), the work is never run.
  void post(std::function<void()> work);
  // Waits for what is running.
  void stop();
  // Waits for what is queued too.
  void finish();

 private:
  struct pool;
  std::unique_ptr<pool> pool_;
};

}  // namespace troupe::net
