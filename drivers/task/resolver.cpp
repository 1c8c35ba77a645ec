#include "drivers/task/resolver.hpp"

#include "drivers/base/kernel_text.hpp"

namespace troupe::drivers {

std::string hosts_text(const group_network& network, std::span<const std::string> extra) {
  std::string text = "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n";
  for (const auto& address : {network.status.address(), network.status.address_ipv6()}) {
    if (address.empty() || network.hostname.empty()) continue;
    text += fmt::format("{} {}\n", address, network.hostname);
  }
  for (const std::string_view entry : extra) {
    const auto colon = entry.find(':');
    text += fmt::format("{} {}\n", fmt::join(split(entry.substr(colon + 1), "[]"), ""),
                        entry.substr(0, colon));
  }
  return text;
}

std::optional<pb::DnsConfig> dns_for(const launch& given) {
  if (given.dns && given.dns->ByteSizeLong() > 0) return given.dns;
  if (given.network && given.network->status.dns().ByteSizeLong() > 0) {
    return given.network->status.dns();
  }
  return std::nullopt;
}

std::string resolv_conf_text(const pb::DnsConfig& dns, std::string_view of_node) {
  std::string text;
  const auto add = [&](std::string_view key, const auto& items, std::string_view separator) {
    if (!items.empty()) {
      text += fmt::format("{} {}\n", key, fmt::join(items, separator));
      return;
    }
    for (const auto line : split(of_node, "\n")) {
      if (line.starts_with(key)) text += fmt::format("{}\n", line);
    }
  };
  add("nameserver", dns.servers(), "\nnameserver ");
  add("search", dns.searches(), " ");
  add("options", dns.options(), " ");
  return text;
}

std::string node_resolv_conf(bool own_network) {
  auto text = read_text("/etc/resolv.conf");
  if (!own_network || text.find("127.0.0.53") == std::string::npos) return text;
  return read_text("/run/systemd/resolve/resolv.conf");
}

}  // namespace troupe::drivers
