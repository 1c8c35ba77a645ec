#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

namespace troupe::leader {

// Lets only so many pieces of work be under way at once, and starts the rest in order of arrival.
// Safe from any thread.
class turnstile : public std::enable_shared_from_this<turnstile> {
 public:
  // The work is under way until the last copy of this is dropped, which may start the next.
  using pass = std::shared_ptr<void>;

  explicit turnstile(std::size_t passes) : free_(passes) {}

  void enter(std::function<void(pass)> work) {
    std::unique_lock lock(mutex_);
    waiting_.push_back(std::move(work));
    admit(lock);
  }

 private:
  void leave() {
    std::unique_lock lock(mutex_);
    ++free_;
    admit(lock);
  }

  // One caller admits for all, so that work which ends at once does not recurse.
  void admit(std::unique_lock<std::mutex>& lock) {
    if (admitting_) return;
    admitting_ = true;
    while (free_ > 0 && !waiting_.empty()) {
      --free_;
      auto work = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      work(pass(this, [self = shared_from_this()](void*) { self->leave(); }));
      work = nullptr;
      lock.lock();
    }
    admitting_ = false;
  }

  std::mutex mutex_;
  std::size_t free_;
  std::deque<std::function<void(pass)>> waiting_;
  bool admitting_ = false;
};

}  // namespace troupe::leader
