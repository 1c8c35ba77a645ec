// Addresses written as "host:port", where an IPv6 host is in brackets.
#pragma once

#include <fmt/format.h>
#include <charconv>
#include <string>
#include <string_view>

namespace troupe::net {

struct address {
  std::string host;
  int port = 0;
};

inline address split_address(std::string_view text) {
  auto host = text.substr(0, text.rfind(':'));
  const auto port = text.substr(std::min(host.size() + 1, text.size()));
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  address split{std::string(host)};
  std::from_chars(port.begin(), port.end(), split.port);
  return split;
}

inline std::string join_address(std::string_view host, int port) {
  if (host.find(':') == std::string_view::npos) return fmt::format("{}:{}", host, port);
  return fmt::format("[{}]:{}", host, port);
}

}  // namespace troupe::net
