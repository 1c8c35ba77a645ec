// Either end of a WebSocket. It keeps Beast's, which is slow to compile, in one file.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "net/http/exchange.hpp"

namespace troupe::http {

class line;

inline constexpr std::size_t max_message_bytes = std::size_t{4} << 20U;

// Use it only on its socket's thread. Closing the socket ends it at once.
class websocket {
 public:
  // Both are dropped after `closed`.
  struct listener {
    std::function<void(std::string message)> message;  // No other comes until read_next().
    std::function<void(const result<>& how)> closed;
  };

  // Answers a request that has been read from the socket.
  static std::shared_ptr<websocket> accept(std::shared_ptr<line> over, const request& asked,
                                           listener told);
  // Sends the request, which needs a "host" header.
  static std::shared_ptr<websocket> dial(std::shared_ptr<line> over, const request& asked,
                                         listener told);

  virtual ~websocket() = default;
  virtual void read_next() = 0;
  // Queues a text message. `written` is never called if it cannot be sent.
  virtual void write(std::string message, std::function<void()> written) = 0;
  // Once what is queued has gone. The peer is told the `problem`, unless that is empty.
  virtual void close(std::string_view problem) = 0;
};

}  // namespace troupe::http
