#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/if.h>
#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "drivers/base/kernel_text.hpp"
#include "drivers/base/system_error.hpp"
#include "drivers/host/fingerprint.hpp"

namespace troupe::drivers {
namespace {

struct ip_address {
  int family = AF_INET;
  std::array<unsigned char, 16> bytes{};

  std::size_t bits() const { return family == AF_INET ? 32 : 128; }
  bool bit(std::size_t place) const { return (bytes.at(place / 8) & (0x80U >> (place % 8))) != 0; }
  bool link_local() const {
    return family == AF_INET ? bytes[0] == 169 && bytes[1] == 254
                             : bytes[0] == 0xfe && (bytes[1] & 0xc0U) == 0x80;
  }
  std::string text() const {
    std::array<char, INET6_ADDRSTRLEN> written{};
    return inet_ntop(family, bytes.data(), written.data(), written.size());
  }
};

struct local_address {
  std::string device;
  bool loopback = false;
  ip_address ip;
};

struct ip_block {
  ip_address first;
  std::size_t length = 0;

  bool contains(const ip_address& ip) const {
    for (std::size_t place = 0; place < length; ++place) {
      if (ip.bit(place) != first.bit(place)) return false;
    }
    return ip.family == first.family;
  }
};

result<ip_block> parse_block(const std::string& cidr) {
  const auto slash = cidr.find('/');
  const auto length = slash == std::string::npos ? "" : cidr.substr(slash + 1);
  ip_block block{.first = {.family = cidr.find(':') == std::string::npos ? AF_INET : AF_INET6},
                 .length = leading_number(length)};
  if (inet_pton(block.first.family, cidr.substr(0, slash).c_str(), block.first.bytes.data()) != 1 ||
      length != std::to_string(block.length) || block.length > block.first.bits()) {
    return fail(fault::invalid, "\"{}\" is not a CIDR block such as \"10.0.0.0/8\"", cidr);
  }
  return block;
}

// IPv4 first, and link-local addresses last.
result<std::vector<local_address>> local_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return cannot("list", "network interfaces");
  std::vector<local_address> found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const void* raw = entry->ifa_addr;
    if (raw == nullptr || (entry->ifa_flags & IFF_UP) == 0) continue;
    ip_address ip{.family = entry->ifa_addr->sa_family};
    if (ip.family == AF_INET) {
      std::memcpy(ip.bytes.data(), &static_cast<const sockaddr_in*>(raw)->sin_addr, 4);
    } else if (ip.family == AF_INET6) {
      std::memcpy(ip.bytes.data(), &static_cast<const sockaddr_in6*>(raw)->sin6_addr, 16);
    } else {
      continue;
    }
    found.push_back(
        {.device = entry->ifa_name, .loopback = (entry->ifa_flags & IFF_LOOPBACK) != 0, .ip = ip});
  }
  freeifaddrs(first);
  std::ranges::stable_sort(found, {}, [](const local_address& address) {
    return std::pair(address.ip.link_local(), address.ip.family);
  });
  return found;
}

std::string default_device(const std::vector<local_address>& addresses) {
  const auto routes = read_text("/proc/net/route");
  for (const auto line : split(routes, "\n")) {
    const auto fields = split(line);
    if (fields.size() > 7 && fields[1] == "00000000" && fields[7] == "00000000") {
      return std::string(fields[0]);
    }
  }
  const auto loopback = std::ranges::find_if(addresses, &local_address::loopback);
  return loopback != addresses.end() ? loopback->device : "lo";
}

void offer(pb::NodeResources& resources, const local_address& address, const std::string& alias,
           const std::string& reserved_ports) {
  auto& networks = *resources.mutable_node_networks();
  const auto known = std::find_if(networks.begin(), networks.end(), [&](const auto& network) {
    return network.device() == address.device;
  });
  auto& network = known != networks.end() ? *known : *networks.Add();
  network.set_mode("host");
  network.set_device(address.device);
  auto& offered = *network.add_addresses();
  offered.set_family(address.ip.family == AF_INET ? "ipv4" : "ipv6");
  offered.set_alias(alias);
  offered.set_address(address.ip.text());
  offered.set_reserved_ports(reserved_ports);
}

result<> offer_host_network(pb::Node& node, const pb::HostNetwork& network,
                            const std::vector<local_address>& addresses) {
  std::optional<ip_block> block;
  if (!network.cidr().empty()) {
    const auto parsed = parse_block(network.cidr());
    if (!parsed) {
      return fail(fault::invalid, "host_network \"{}\": {}", network.name(),
                  parsed.error().message);
    }
    block = *parsed;
  }
  (*node.mutable_host_networks())[network.name()] = network;
  for (const auto& address : addresses) {
    if (block ? !block->contains(address.ip) : address.ip.link_local()) continue;
    if (!network.interface().empty() && network.interface() != address.device) continue;
    offer(*node.mutable_node_resources(), address, network.name(), network.reserved_ports());
  }
  return {};
}

int speed_of(const std::string& device, const host_settings& settings) {
  if (settings.network_speed > 0) return settings.network_speed;
  const auto stated = leading_number(read_text(fmt::format("/sys/class/net/{}/speed", device)));
  return stated > 0 ? static_cast<int>(stated) : 1000;
}

}  // namespace

result<std::string> fingerprint_networks(pb::Node& node, const host_settings& settings) {
  const auto addresses = local_addresses();
  if (!addresses) return fail(addresses);
  const auto device =
      settings.network_interface.empty() ? default_device(*addresses) : settings.network_interface;
  const bool own_default = std::ranges::any_of(
      settings.host_networks, [](const auto& network) { return network.name() == "default"; });

  auto& resources = *node.mutable_node_resources();
  for (const auto& address : *addresses) {
    if (address.device != device) continue;
    if (address.ip.link_local() && !resources.networks().empty()) continue;
    auto& network = *resources.add_networks();
    network.set_mode("host");
    network.set_device(device);
    network.set_ip(address.ip.text());
    network.set_cidr(fmt::format("{}/{}", network.ip(), address.ip.bits()));
    network.set_mbits(speed_of(device, settings));
    if (!own_default) offer(resources, address, "default", "");
  }
  if (resources.networks().empty()) {
    return fail(fault::invalid,
                "network interface \"{}\" is missing, is down or has no address: "
                "name another as the client's network_interface",
                device);
  }
  for (const auto& network : settings.host_networks) {
    if (const auto offered = offer_host_network(node, network, *addresses); !offered) {
      return fail(offered);
    }
  }
  return resources.networks(0).ip();
}

}  // namespace troupe::drivers
