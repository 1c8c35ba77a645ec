// Streams of messages between agents. It hides gRPC, whose headers are slow to compile.
#pragma once

#include <google/protobuf/message_lite.h>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "state/base/result.hpp"
#include "state/base/time.hpp"

namespace troupe::tls {
class credentials;
}

namespace troupe::rpc {

// Every method is safe from any thread, returns at once, and does nothing once it has closed.
class stream {
 public:
  // Called on the transport's thread, so they must not block, and dropped after `closed`.
  struct listener {
    std::function<void(const std::string& bytes)> message;
    std::function<void(const error& why)> closed;
    std::function<void()> opened;  // Optional: a dialled stream has reached its server.
  };

  virtual ~stream() = default;

  // Call it once, first. The stream then lives until it closes.
  virtual void listen(listener told) = 0;
  // `written` is called once flow control has let the message go, and never if it does not. A
  // peer that leaves too much waiting is cut off.
  virtual void write_bytes(std::string bytes, std::function<void()> written = {}) = 0;
  void write(const google::protobuf::MessageLite& message, std::function<void()> written = {}) {
    write_bytes(message.SerializeAsString(), std::move(written));
  }
  // Call pause() from `message` to get no other until resume().
  virtual void pause() = 0;
  virtual void resume() = 0;
  // A server first sends what is queued, and its client is told why. A client just hangs up.
  virtual void close(const error& why) = 0;
  // Hangs up without sending what is queued, which a peer that has paused would never take.
  virtual void abort() = 0;
};

// One connection to one server, made on demand and shared by its streams.
class channel {
 public:
  virtual ~channel() = default;
  [[nodiscard]] virtual const std::string& address() const = 0;
  virtual std::shared_ptr<stream> dial(std::string_view method) = 0;
};

// It must outlive its channels and streams.
class transport {
 public:
  struct server_options {
    std::string address;                 // "host:port"
    std::string second_address;          // If not empty, the same methods are served here too.
    int max_connections_per_client = 0;  // 0 for no limit.
    duration handshake_timeout = std::chrono::seconds(5);
  };
  using acceptor = std::function<void(std::string_view method, std::shared_ptr<stream>)>;

  transport();
  ~transport();

  // Before anything else. From then on a caller's certificate must suit its method, and a server's
  // its region.
  void secure(std::shared_ptr<tls::credentials> own);

  // At most once. `accept` runs on the transport's thread. Returns the port.
  result<int> listen(const server_options& chosen, acceptor accept);
  // To a server of that region: this agent's if it is empty, and any with `tls::any_region`.
  std::shared_ptr<channel> connect(const std::string& address, const std::string& region = {});

  // Closes every stream. Afterwards nothing is called, and new streams never open.
  void stop();

  struct core;

 private:
  std::unique_ptr<core> core_;
};

}  // namespace troupe::rpc
