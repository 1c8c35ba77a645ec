// IP addresses and networks of either family.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace troupe::spec {

inline constexpr int highest_port = 65535;

struct ip_address {
  static constexpr int v4_width = 32;
  static constexpr int v6_width = 128;

  __uint128_t bits = 0;
  int width = v4_width;

  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] std::string text() const;
};

struct ip_network {
  ip_address first;  // With its host bits cleared.
  int prefix = 0;

  // The last host's number: all of the host bits.
  [[nodiscard]] __uint128_t host_mask() const;
};

std::optional<ip_address> parse_address(std::string_view text);
std::optional<ip_network> parse_network(std::string_view cidr);

}  // namespace troupe::spec
