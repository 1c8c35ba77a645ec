#pragma once

#include <functional>

#include "state/schema/session.pb.h"

namespace troupe::client {

// A node's end of the session in state/schema/session.proto, apart from any transport.
// The transport calls these from any thread, one at a time and in order. None of them blocks.
class link {
 public:
  // Queues a message on the stream. It is called from any thread, also from inside the calls
  // below, and must neither block nor call the link. Once its stream has closed it does nothing.
  using sender = std::function<void(pb::ClientMessage)>;

  virtual ~link() = default;
  // A new stream is open. The node says hello on it.
  virtual void connected(sender send) = 0;
  virtual void receive(pb::ServerMessage message) = 0;
  virtual void disconnected() = 0;
};

}  // namespace troupe::client
