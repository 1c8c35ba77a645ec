#include "drivers/host/interfaces.hpp"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <algorithm>
#include <bit>
#include <map>
#include <span>

#include "drivers/base/kernel_text.hpp"

namespace troupe::drivers {
namespace {

// Empty unless it is an IP address.
std::span<const unsigned char> bytes_of(const sockaddr* address) {
  const auto* raw = reinterpret_cast<const unsigned char*>(address);
  const int family = address != nullptr ? address->sa_family : AF_UNSPEC;
  if (family == AF_INET) return {raw + offsetof(sockaddr_in, sin_addr), sizeof(in_addr)};
  if (family == AF_INET6) return {raw + offsetof(sockaddr_in6, sin6_addr), sizeof(in6_addr)};
  return {};
}

std::string default_device() {
  const auto routes = read_text("/proc/net/route");
  for (const auto line : split(routes, "\n")) {
    const auto fields = split(line);
    if (fields.size() > 7 && fields[1] == "00000000" && fields[7] == "00000000") {
      return std::string(fields[0]);
    }
  }
  return "";
}

}  // namespace

std::vector<templating::interface_address> interface_addresses() {
  std::vector<templating::interface_address> found;
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return found;
  const std::string routed = default_device();
  std::map<std::string, std::size_t> indexes;  // The list starts with each interface, in order.
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    indexes.emplace(entry->ifa_name, indexes.size());
    const auto bytes = bytes_of(entry->ifa_addr);
    if (bytes.empty()) continue;
    auto& made = found.emplace_back(
        templating::interface_address{.name = entry->ifa_name,
                                      .flags = entry->ifa_flags,
                                      .address = {.width = static_cast<int>(bytes.size() * 8)},
                                      .has_default_route = routed == entry->ifa_name});
    for (const unsigned char byte : bytes) made.address.bits = made.address.bits << 8U | byte;
    for (const unsigned char byte : bytes_of(entry->ifa_netmask))
      made.prefix += std::popcount(byte);
  }
  freeifaddrs(first);
  std::ranges::stable_sort(found, {}, [&](const auto& each) { return indexes[each.name]; });
  return found;
}

}  // namespace troupe::drivers
