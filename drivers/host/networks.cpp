#include <linux/if.h>
#include <algorithm>

#include "drivers/base/kernel_text.hpp"
#include "drivers/host/fingerprint.hpp"
#include "drivers/host/interfaces.hpp"

namespace troupe::drivers {
namespace {

using local_address = templating::interface_address;

bool is_v4(const local_address& own) { return own.address.width == spec::ip_address::v4_width; }

bool is_within(const local_address& own, const spec::ip_network& block) {
  return own.address.width == block.first.width &&
         (own.address.bits & ~block.host_mask()) == block.first.bits;
}

bool is_link_local(const local_address& own) {
  return is_within(own, *spec::parse_network(is_v4(own) ? "169.254.0.0/16" : "fe80::/10"));
}

// IPv4 first, and link-local addresses last.
std::vector<local_address> local_addresses() {
  auto found = interface_addresses();
  std::erase_if(found, [](const local_address& own) { return (own.flags & IFF_UP) == 0; });
  std::ranges::stable_sort(found, {}, [](const local_address& own) {
    return std::pair(is_link_local(own), !is_v4(own));
  });
  return found;
}

std::string default_device(const std::vector<local_address>& addresses) {
  const auto routed = std::ranges::find_if(addresses, &local_address::has_default_route);
  return routed != addresses.end() ? routed->name : "lo";
}

void offer(pb::NodeResources& resources, const local_address& address, const std::string& alias,
           const std::string& reserved_ports) {
  auto& networks = *resources.mutable_node_networks();
  const auto known = std::find_if(networks.begin(), networks.end(), [&](const auto& network) {
    return network.device() == address.name;
  });
  auto& network = known != networks.end() ? *known : *networks.Add();
  network.set_mode("host");
  network.set_device(address.name);
  auto& offered = *network.add_addresses();
  offered.set_family(is_v4(address) ? "ipv4" : "ipv6");
  offered.set_alias(alias);
  offered.set_address(address.address.text());
  offered.set_reserved_ports(reserved_ports);
}

result<> offer_host_network(pb::Node& node, const pb::HostNetwork& network,
                            const std::vector<local_address>& addresses) {
  const auto block = spec::parse_network(network.cidr());
  if (!block && !network.cidr().empty()) {
    return fail(fault::invalid,
                R"(host_network "{}": "{}" is not a CIDR block such as "10.0.0.0/8")",
                network.name(), network.cidr());
  }
  (*node.mutable_host_networks())[network.name()] = network;
  for (const auto& address : addresses) {
    if (block ? !is_within(address, *block) : is_link_local(address)) continue;
    if (!network.interface().empty() && network.interface() != address.name) continue;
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
  const auto device =
      settings.network_interface.empty() ? default_device(addresses) : settings.network_interface;
  const bool own_default = std::ranges::any_of(
      settings.host_networks, [](const auto& network) { return network.name() == "default"; });

  auto& resources = *node.mutable_node_resources();
  for (const auto& address : addresses) {
    if (address.name != device) continue;
    if (is_link_local(address) && !resources.networks().empty()) continue;
    auto& network = *resources.add_networks();
    network.set_mode("host");
    network.set_device(device);
    network.set_ip(address.address.text());
    network.set_cidr(fmt::format("{}/{}", network.ip(), address.address.width));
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
    if (const auto offered = offer_host_network(node, network, addresses); !offered) {
      return fail(offered);
    }
  }
  return resources.networks(0).ip();
}

}  // namespace troupe::drivers
