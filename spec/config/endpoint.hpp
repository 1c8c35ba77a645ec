// Addresses as a config writes them: a host, with or without a port.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace troupe::spec {

inline constexpr int standard_rpc_port = 4647;

struct endpoint {
  std::string host;  // Without brackets.
  int port = 0;

  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] bool is_wildcard() const;
  [[nodiscard]] std::string text() const;
};

// Unset unless the host is an IP address or could be a host name.
std::optional<endpoint> parse_endpoint(std::string_view text, int default_port = 0);

}  // namespace troupe::spec
