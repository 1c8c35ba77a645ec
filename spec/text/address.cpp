#include "spec/text/address.hpp"

#include <arpa/inet.h>
#include <array>
#include <cstdint>

#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

using octets = std::array<std::uint8_t, ip_address::v6_width / 8>;

int family_of(const ip_address& address) {
  return address.width == ip_address::v4_width ? AF_INET : AF_INET6;
}

}  // namespace

bool ip_address::is_loopback() const {
  return width == v4_width ? bits >> 24U == IN_LOOPBACKNET : bits == 1;
}

std::string ip_address::text() const {
  octets bytes{};
  __uint128_t rest = bits;
  for (auto i = static_cast<std::size_t>(width / 8); i > 0; --i, rest >>= 8U) {
    bytes.at(i - 1) = static_cast<std::uint8_t>(rest);
  }
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  return inet_ntop(family_of(*this), bytes.data(), buffer.data(), buffer.size());
}

__uint128_t ip_network::host_mask() const {
  if (prefix == first.width) return 0;
  return ~__uint128_t{0} >> static_cast<unsigned>(ip_address::v6_width - first.width + prefix);
}

std::optional<ip_address> parse_address(std::string_view text) {
  ip_address address;
  if (text.find(':') != std::string_view::npos) address.width = ip_address::v6_width;
  octets bytes{};
  if (inet_pton(family_of(address), std::string(text).c_str(), bytes.data()) != 1) return {};
  for (const std::uint8_t byte :
       std::span(bytes).first(static_cast<std::size_t>(address.width / 8))) {
    address.bits = address.bits << 8U | byte;
  }
  return address;
}

std::optional<ip_network> parse_network(std::string_view cidr) {
  const std::vector<std::string_view> parts = split(cidr, "/");
  const auto address = parse_address(parts.front());
  const auto prefix = parse_integer<std::uint8_t>(parts.back());
  if (parts.size() != 2 || !address || !prefix || *prefix > address->width) return {};
  ip_network network{*address, *prefix};
  network.first.bits &= ~network.host_mask();
  return network;
}

}  // namespace troupe::spec
