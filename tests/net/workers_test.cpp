#include "net/workers.hpp"

#include <boost/test/unit_test.hpp>
#include <future>
#include <thread>

namespace troupe::net {
namespace {

BOOST_AUTO_TEST_CASE(stopped_workers_hold_nothing) {
  workers pool(1);
  const auto runs = std::make_shared<int>(0);
  const auto is_dropped = [&] {
    const auto held = std::make_shared<int>();
    pool.post([held, runs] { ++*runs; });
    return held.use_count() == 1;
  };
  std::promise<void> begun;
  // It keeps the one thread, and fills the queue, until the pool is stopped.
  pool.post([&] {
    is_dropped();
    begun.set_value();
    while (!is_dropped()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
  begun.get_future().wait();
  pool.stop();
  BOOST_TEST(*runs == 0);
  BOOST_TEST(runs.use_count() == 1);
}

}  // namespace
}  // namespace troupe::net
