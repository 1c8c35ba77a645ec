// The text of addresses and requests. No I/O.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "drivers/http/peer.hpp"

namespace troupe::drivers::http {

struct location {
  std::string socket_path;  // Or else the host and port.
  std::string host;
  int port = 0;
  bool secure = false;
  std::string authority;  // For the Host header.
};

result<location> locate(std::string_view address);

// Refuses a method, target or header that would be read as more than itself. It sets the body's
// length, and the host unless a header does.
result<std::string> request_text(const request& asked, std::string_view authority,
                                 std::uint64_t to_follow);

}  // namespace troupe::drivers::http
