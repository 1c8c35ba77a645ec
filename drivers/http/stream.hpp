// Exchanges that are too long or too large to hold whole: followed logs, pulls, uploads, terminals.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "drivers/http/peer.hpp"

namespace troupe::drivers::http {

// Each is called on the client's thread, and must not block.
struct receiver {
  // Optional. The status is 101 or 2xx.
  std::function<void()> opened;
  // No more is read until `more` is called, from any thread. After 101, the pieces are raw bytes.
  std::function<void(std::string piece, std::function<void()> more)> piece;
  // Once, and last. A reply with any other status comes only here, with its body.
  std::function<void(result<response>)> ended;
};

// Destroying it hangs up, though a call to the receiver may still be under way. Safe from any
// thread.
class stream {
 public:
  virtual ~stream() = default;
  // Wait for `written` before writing more. It is not called once the other side has stopped
  // reading.
  virtual void write(std::string bytes, std::function<void()> written) = 0;
  // After what has been written, tells the other side of a raw connection that no more will come.
  virtual void close_input() = 0;
};

class streaming_peer : public peer {
 public:
  // The request's timeout is for the reply's headers alone. `to_follow` more bytes of its body are
  // to be written to the stream.
  virtual std::unique_ptr<stream> open(request asked, receiver heard, std::uint64_t to_follow) = 0;
};

}  // namespace troupe::drivers::http
