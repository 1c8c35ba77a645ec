// A reply without end: passes on what its source has, no faster than the caller reads.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "net/gateway/call.hpp"

namespace troupe::gateway {

// Keeps proxies from closing a quiet stream, and finds a caller that has gone.
inline constexpr duration heartbeat_interval = std::chrono::seconds(10);

struct feed_piece {
  std::string bytes;      // Empty if there is nothing now.
  bool cuts_off = false;  // After these bytes the reply is broken off.
};

struct feed {
  // Called on a worker, one call at a time, and dropped once the caller has gone.
  using source = std::function<feed_piece()>;

  std::string content_type;
  std::string heartbeat;  // Sent at the start and when the source has been quiet. May be empty.
  // `wake` says that the source may have more. It is safe from any thread, with any lock held.
  std::function<source(std::function<void()> wake)> open;
};

void serve_feed(call& asked, const feed& described);

}  // namespace troupe::gateway
