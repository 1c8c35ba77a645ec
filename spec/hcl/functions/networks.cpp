// Arithmetic on IP networks.
#include <array>

#include "spec/hcl/functions/function.hpp"
#include "spec/text/address.hpp"

namespace troupe::hcl {
namespace {

spec::ip_network network_of(const value& given) {
  const auto network = spec::parse_network(given.to_text());
  if (!network) given.reject_as("a network such as 10.0.0.0/16");
  return *network;
}

value network_text(const spec::ip_network& network) {
  return value(fmt::format("{}/{}", network.first.text(), network.prefix));
}

// The first of the smaller networks.
spec::ip_network narrowed(spec::ip_network network, const value& new_bits) {
  const std::int64_t added = new_bits.to_integer();
  if (added < 0 || added > network.first.width - network.prefix) {
    reject({}, "a /{} network has no room for {} more bits", network.prefix, added);
  }
  network.prefix += static_cast<int>(added);
  return network;
}

value cidr_host(arguments given) {
  spec::ip_network network = network_of(given[0]);
  const std::int64_t host = given[1].to_integer();
  const auto distance = static_cast<__uint128_t>(host < 0 ? -(host + 1) : host);
  if (distance > network.host_mask()) reject({}, "the network has no host number {}", host);
  network.first.bits += host < 0 ? network.host_mask() - distance : distance;
  return value(network.first.text());
}

value cidr_netmask(arguments given) {
  spec::ip_network network = network_of(given[0]);
  network.first.bits = ~network.host_mask();
  return value(network.first.text());
}

value cidr_subnet(arguments given) {
  const spec::ip_network whole = network_of(given[0]);
  spec::ip_network part = narrowed(whole, given[1]);
  const std::int64_t index = given[2].to_integer();
  const __uint128_t last =
      part.prefix == whole.prefix ? 0 : whole.host_mask() / (part.host_mask() + 1);
  if (index < 0 || static_cast<__uint128_t>(index) > last) {
    reject({}, "the network has no subnet number {}", index);
  }
  part.first.bits += static_cast<__uint128_t>(index) * (part.host_mask() + 1);
  return network_text(part);
}

value cidr_subnets(arguments given) {
  const spec::ip_network whole = network_of(given[0]);
  value::list parts;
  __uint128_t last_used = 0;
  for (const value& new_bits : given.subspan(1)) {
    spec::ip_network part = narrowed(whole, new_bits);
    if (!parts.empty() && (last_used | part.host_mask()) >= whole.host_mask()) {
      reject({}, "the network has no room for subnet {}", parts.size() + 1);
    }
    const __uint128_t start = parts.empty() ? 0 : (last_used | part.host_mask()) + 1;
    last_used = start | part.host_mask();
    part.first.bits += start;
    parts.push_back(network_text(part));
  }
  return value(std::move(parts));
}

constexpr auto table = std::to_array<function>({
    {"cidrhost", 2, 2, cidr_host},
    {"cidrnetmask", 1, 1, cidr_netmask},
    {"cidrsubnet", 3, 3, cidr_subnet},
    {"cidrsubnets", 1, any_number, cidr_subnets},
});

}  // namespace

std::span<const function> network_functions() { return table; }

}  // namespace troupe::hcl
