#include "drivers/base/workers.hpp"

#include <spdlog/spdlog.h>

namespace troupe::drivers {

void workers::post(const std::string& key, job work) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  const auto [queue, added] = queues_.try_emplace(key);
  queue->second.push_back(std::move(work));
  if (!added) return;
  ready_.push_back(key);
  if (ready_.size() > idle_ && threads_.size() < max_threads_) {
    threads_.emplace_back([this] { serve(); });
  } else {
    wanted_.notify_one();
  }
}

void workers::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  auto threads = std::exchange(threads_, {});
  lock.unlock();
  wanted_.notify_all();
  for (auto& thread : threads) thread.join();
  queues_.clear();
}

void workers::serve() {
  std::unique_lock lock(mutex_);
  for (;;) {
    ++idle_;
    wanted_.wait(lock, [this] { return stopped_ || !ready_.empty(); });
    --idle_;
    if (stopped_) return;
    auto key = std::move(ready_.front());
    ready_.pop_front();
    auto& queue = queues_.at(key);
    auto work = std::move(queue.front());
    queue.pop_front();

    lock.unlock();
    try {
      std::exchange(work, nullptr)();
    } catch (const std::exception& failure) {
      spdlog::error("work for {} failed: {}", key, failure.what());
    }
    lock.lock();

    if (queue.empty()) {
      queues_.erase(key);
    } else {
      ready_.push_back(std::move(key));
    }
  }
}

}  // namespace troupe::drivers
