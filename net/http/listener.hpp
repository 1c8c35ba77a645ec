#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "net/http/exchange.hpp"
#include "state/base/result.hpp"
#include "state/base/time.hpp"

namespace troupe::tls {
class credentials;
}

namespace troupe::http {

inline constexpr std::size_t max_header_bytes = std::size_t{64} << 10U;
inline constexpr std::size_t max_body_bytes = std::size_t{32} << 20U;
inline constexpr int max_connections = 20'000;

// An HTTP/1.1 server. It must outlive the responders that it hands out.
class listener {
 public:
  struct options {
    std::string address;  // An IP address.
    int port = 0;
    int max_connections_per_client = 0;      // 0 for no limit.
    std::vector<std::string> allowed_hosts;  // For check_origin, if the address is loopback.
    std::shared_ptr<tls::credentials> tls;   // Null for plain HTTP.
    // Requests whose bodies may be of any size, and are not read until the handler takes them.
    std::function<bool(std::string_view method, std::string_view target)> streams_body;
    duration handshake_timeout = std::chrono::seconds(5);  // For TLS; 0 for no limit of its own.
  };

  // Takes the port. Callers wait until start().
  static result<std::unique_ptr<listener>> open(options chosen);
  ~listener();

  // `handle` runs on an I/O thread, and must not block.
  void start(handler handle);
  // Stops accepting, and closes each connection once it has no request in flight. Returns when
  // none is left, or after `patience`. Blocking queries and streams count as in flight.
  void drain(duration patience);
  // Closes every connection. Afterwards nothing is called.
  void stop();

  [[nodiscard]] int port() const;

  struct core;
  explicit listener(std::unique_ptr<core> opened);

 private:
  std::unique_ptr<core> core_;
};

}  // namespace troupe::http
