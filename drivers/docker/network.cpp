// A container's network, ports and names.
#include <algorithm>

#include "drivers/docker/blueprint.hpp"
#include "drivers/task/resolver.hpp"

namespace troupe::drivers::docker {
namespace {

void publish(const pb::GrantedPort& port, int inside, api::Blueprint& made) {
  for (const char* protocol : {"tcp", "udp"}) {
    const auto key = fmt::format("{}/{}", inside, protocol);
    (*made.mutable_exposed_ports())[key];
    auto& bindings = (*made.mutable_host_config()->mutable_port_bindings()->mutable_fields())[key];
    auto& binding =
        *bindings.mutable_list_value()->add_values()->mutable_struct_value()->mutable_fields();
    binding["HostIp"].set_string_value(port.host_ip());
    binding["HostPort"].set_string_value(std::to_string(port.value()));
  }
}

// Those that `ports` or `port_map` names, and all in the task's own, older, network block.
result<> add_ports(const task_plan& plan, bool publishes, api::Blueprint& made, api::Notes& notes) {
  const auto& config = plan.config;
  auto& inside = *notes.mutable_port_map();
  for (const auto& [label, port] : config.port_map()) inside[label] = static_cast<int>(port);
  std::set<std::string> unmet(config.ports().begin(), config.ports().end());
  for (const auto& port : plan.given.placement->resources().ports()) {
    const bool is_own = port.task() == plan.run.task;
    if (!is_own && !port.task().empty()) continue;
    const bool is_named = unmet.erase(port.label()) > 0 || inside.contains(port.label());
    if (!is_own && !is_named) continue;
    auto& number = inside[port.label()];
    if (number == 0) number = port.to() > 0 ? port.to() : port.value();
    if (publishes) publish(port, number, made);
  }
  if (unmet.empty()) return {};
  return fail(fault::invalid, "ports: the group's network has no port {:?}", *unmet.begin());
}

std::optional<pb::DnsConfig> dns_of(const task_plan& plan) {
  auto dns = dns_for(plan.given).value_or(pb::DnsConfig());
  const auto& config = plan.config;
  if (!config.dns_servers().empty()) *dns.mutable_servers() = config.dns_servers();
  if (!config.dns_search_domains().empty()) *dns.mutable_searches() = config.dns_search_domains();
  if (!config.dns_options().empty()) *dns.mutable_options() = config.dns_options();
  if (dns.ByteSizeLong() == 0) return std::nullopt;
  return dns;
}

// An engine names nothing for a container in another's network, so files take its place.
result<> add_name_files(const site& home, const task_plan& plan, api::HostConfig& host) {
  if (const auto dns = dns_of(plan)) {
    const auto text = resolv_conf_text(*dns, node_resolv_conf(true));
    if (auto added = add_etc_file(home, plan, "resolv.conf", text, host); !added) return added;
  }
  if (!plan.given.network && plan.config.extra_hosts().empty()) return {};
  constexpr std::string_view gateway = "host-gateway";
  const auto& attributes = plan.given.node->attributes();
  auto address = label_in(attributes, "driver.docker.bridge_ip");
  if (address.empty()) address = label_in(attributes, "unique.network.ip-address");
  std::vector<std::string> extra;
  for (auto entry : plan.config.extra_hosts()) {
    if (entry.ends_with(gateway)) entry = entry.substr(0, entry.size() - gateway.size()) + address;
    extra.push_back(std::move(entry));
  }
  const auto text = hosts_text(plan.given.network ? *plan.given.network : group_network(), extra);
  return add_etc_file(home, plan, "hosts", text, host);
}

void add_addresses(const pb::DockerTask& config, const std::string& mode, api::Blueprint& made) {
  api::Endpoint endpoint;
  *endpoint.mutable_aliases() = config.network_aliases();
  if (!config.ipv4_address().empty() || !config.ipv6_address().empty()) {
    endpoint.mutable_ipam_config()->set_ipv4_address(config.ipv4_address());
    endpoint.mutable_ipam_config()->set_ipv6_address(config.ipv6_address());
  }
  // Engines before API 1.44 read only the first, and the newest only the second.
  made.set_mac_address(config.mac_address());
  endpoint.set_mac_address(config.mac_address());
  if (endpoint.ByteSizeLong() == 0) return;
  (*made.mutable_networking_config()->mutable_endpoints_config())[mode.empty() ? "bridge" : mode] =
      endpoint;
}

std::string mode_of(const site& home, const task_plan& plan) {
  const auto& asked = plan.config.network_mode();
  if (asked.starts_with("task:")) {
    return "container:" + container_name(plan.run.allocation, asked.substr(5));
  }
  if (!asked.empty() || !plan.given.network) return asked;
  return home.is_podman() ? "ns:" + plan.given.network->handle.native()
                          : "container:" + container_name(plan.run.allocation, "");
}

}  // namespace

result<> add_network(const site& home, const task_plan& plan, api::Blueprint& made,
                     api::Notes& notes) {
  const auto& config = plan.config;
  auto& host = *made.mutable_host_config();
  const auto mode = mode_of(home, plan);
  const bool joins = mode.starts_with("container:") || mode.starts_with("ns:");
  host.set_network_mode(mode);
  made.set_hostname(config.hostname());
  if (mode.starts_with("ns:") && plan.given.network && config.hostname().empty()) {
    made.set_hostname(plan.given.network->hostname);
  }
  notes.set_advertise_ipv6(config.advertise_ipv6_address());
  add_addresses(config, mode, made);
  const bool publishes = !joins && mode != "host" && mode != "none";
  if (auto added = add_ports(plan, publishes, made, notes); !added) return added;
  if (joins) return add_name_files(home, plan, host);

  *host.mutable_extra_hosts() = config.extra_hosts();
  if (const auto dns = dns_of(plan)) {
    *host.mutable_dns() = dns->servers();
    *host.mutable_dns_search() = dns->searches();
    *host.mutable_dns_options() = dns->options();
  }
  return {};
}

}  // namespace troupe::drivers::docker
