#include "net/workers.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <utility>

namespace troupe::net {

struct workers::pool : boost::asio::thread_pool {
  using thread_pool::thread_pool;
};

workers::workers(std::size_t threads) : pool_(std::make_unique<pool>(threads)) {}

workers::~workers() = default;

void workers::post(std::function<void()> work) { boost::asio::post(*pool_, std::move(work)); }

void workers::finish() { pool_->join(); }

void workers::stop() {
  pool_->stop();
  pool_->join();
}

}  // namespace troupe::net
