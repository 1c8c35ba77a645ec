// What a listener and its connections share.
#pragma once

#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_set>

#include "net/http/line.hpp"
#include "net/http/listener.hpp"

namespace troupe::http {

// As its listener sees it, on its lane's thread.
class open_connection {
 public:
  virtual ~open_connection() = default;
  // Closes it soon, if it is between requests.
  virtual void retire() = 0;
  virtual void close() = 0;
};

// An I/O thread, which alone touches its connections.
struct lane {
  std::unordered_set<open_connection*> connections;
  boost::asio::io_context io{1};
  boost::asio::executor_work_guard<socket::executor_type> work{io.get_executor()};
  std::thread thread;
};

// Counts connections against the limits.
class census {
 public:
  // Whether the connection is within the limits. It is counted either way.
  bool enter(const std::string& client, int limit);
  void leave(const std::string& client);
  void wait_until_empty(duration patience);

 private:
  std::mutex mutex_;
  std::condition_variable emptied_;
  std::map<std::string, int> by_client_;
  int total_ = 0;
};

// Counts the bytes of large bodies against the limits.
class intake {
 public:
  // Whether a body of that client's may grow so. It is counted either way.
  bool resize(const std::string& client, std::size_t before, std::size_t after);
  // Whether one has lately been found to have no room.
  bool is_crowded();

 private:
  std::mutex mutex_;
  std::map<std::string, std::size_t> by_client_;
  std::size_t total_ = 0;
  std::chrono::steady_clock::time_point crowded_until_;
};

struct service {
  listener::options chosen;
  handler handle;
  std::optional<std::vector<std::string>> allowed_hosts;
  census open;
  intake bodies;
  std::atomic<bool> draining = false;
};

// Call it on the lane's thread. The connection lives until it closes.
void serve(service& owner, lane& home, socket accepted);

}  // namespace troupe::http
