#include "net/workers.hpp"

#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <mutex>
#include <shared_mutex>
#include <utility>

namespace troupe::net {

// Work that will never run is destroyed by stop() or post(). Left in the queue, it would outlive
// the parts of the agent that its destructor reaches.
struct workers::pool : boost::asio::thread_pool {
  using thread_pool::thread_pool;

  std::shared_mutex intake;
  std::atomic<bool> is_stopped = false;
};

workers::workers(std::size_t threads) : pool_(std::make_unique<pool>(threads)) {}

workers::~workers() { stop(); }

void workers::post(std::function<void()> work) {
  const std::shared_lock lock(pool_->intake);
  if (pool_->is_stopped) return;
  boost::asio::post(*pool_, [&is_stopped = pool_->is_stopped, work = std::move(work)] {
    if (!is_stopped) work();
  });
}

void workers::finish() { pool_->join(); }

void workers::stop() {
  {
    const std::scoped_lock lock(pool_->intake);
    pool_->is_stopped = true;
  }
  finish();
}

}  // namespace troupe::net
