#include <algorithm>
#include <array>
#include <set>

#include "spec/config/endpoint.hpp"
#include "spec/config/stages.hpp"
#include "spec/drivers/containers.hpp"
#include "spec/drivers/programs.hpp"
#include "spec/schema/fields.hpp"
#include "spec/text/address.hpp"
#include "spec/text/ranges.hpp"
#include "spec/text/size.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

constexpr int highest_raft_multiplier = 10;

// No number or duration in a config may be negative.
void check_numbers(const Message& block, findings& found) {
  const auto& reflection = *block.GetReflection();
  for (const field& each : schema_of(*block.GetDescriptor()).fields) {
    const FieldDescriptor& described = *each.descriptor;
    if (described.is_repeated() || !reflection.HasField(block, &described)) continue;
    if (each.shape == field_shape::block) {
      const findings::within inner(found, each.name);
      check_numbers(reflection.GetMessage(block, &described), found);
    } else if (each.is_duration) {
      found.require_duration(each.name, reflection.GetInt64(block, &described));
    } else if (described.cpp_type() != FieldDescriptor::CPPTYPE_STRING) {
      found.require(!scalar_text(block, described).starts_with('-'), "{} must not be negative",
                    each.name);
    }
  }
}

void check_ranges(std::string_view name, const std::string& text, findings& found) {
  if (const auto parsed = parse_ranges(text); !parsed)
    found.error("{}: {}", name, parsed.error().message);
}

void check_server(const pb::AgentConfig::Server& server, findings& found) {
  const findings::within block(found, "server");
  if (const int expect = server.bootstrap_expect(); expect > 0 && expect % 2 == 0) {
    found.warn("bootstrap_expect = {} survives the loss of no more servers than {} would", expect,
               expect - 1);
  }
  found.require_between("raft_multiplier", server.raft_multiplier(), 1, highest_raft_multiplier);
  found.require(server.server_join().retry_interval() != 0, "retry_interval must be more than 0s");
  found.require(!server.data_dir().empty(), "it needs a folder: set data_dir at the top level");
  found.require(server.min_heartbeat_ttl() != 0, "min_heartbeat_ttl must be more than 0s");
  found.require(server.job_tracked_versions() != 0, "job_tracked_versions must be at least 1");
  found.require(server.max_pending_dispatches() != 0, "max_pending_dispatches must be at least 1");
  if (server.has_default_scheduler_config()) {
    found.require_one_of("scheduler_algorithm",
                         server.default_scheduler_config().scheduler_algorithm(), "binpack spread");
    found.require(!server.default_scheduler_config().pause_eval_broker(),
                  "pause_eval_broker is not supported: Troupe has no broker to pause");
  }
}

void check_host_networks(const pb::AgentConfig::Client& client, findings& found) {
  std::set<std::string_view> names;
  for (const pb::AgentConfig::HostNetwork& network : client.host_networks()) {
    const findings::within block(found, "host_network", &network.name());
    found.require(names.insert(network.name()).second, "another has this name");
    found.require(network.cidr().empty() || parse_network(network.cidr()),
                  R"(cidr {:?} is not a network such as "10.0.0.0/16")", network.cidr());
    check_ranges("reserved_ports", network.reserved_ports(), found);
  }
}

// The docker.* options are checked with that driver's plugin.
void check_options(const pb::AgentConfig::Client& client, findings& found) {
  constexpr std::string_view honoured =
      "driver.allowlist driver.denylist driver.raw_exec.enable env.denylist user.denylist "
      "user.checked_drivers fingerprint.allowlist fingerprint.denylist driver.whitelist "
      "driver.blacklist env.blacklist user.blacklist fingerprint.whitelist fingerprint.blacklist";
  const findings::within block(found, "options");
  for (const auto& [name, text] : std::map(client.settings().begin(), client.settings().end())) {
    if (is_one_of(name, honoured) || name.starts_with("docker.")) continue;
    // Nomad reads such a switch only for raw_exec, but configs often have others.
    if (name.starts_with("driver.") && name.ends_with(".enable")) {
      found.warn("{:?} has no effect: driver.allowlist and driver.denylist choose drivers", name);
    } else {
      found.error("{:?} is not supported{}", name, suggestion(name, words(honoured)));
    }
  }
}

void check_client(const pb::AgentConfig& config, findings& found) {
  const findings::within block(found, "client");
  const pb::AgentConfig::Client& client = config.client();
  found.require(
      !client.servers().empty() || config.server().enabled() || config.consul().client_auto_join(),
      R"(it needs the address of a server: add servers = ["HOST:4647"])");
  found.require(!client.state_dir().empty() && !client.alloc_dir().empty(),
                "it needs a folder: set data_dir at the top level");
  found.require(
      is_pool_name(client.node_pool()) && client.node_pool() != "all",
      R"(node_pool {:?} must be at most 128 letters, digits, dashes and underscores, and not "all")",
      client.node_pool());
  found.require_between("min_dynamic_port", client.min_dynamic_port(), 1, highest_port);
  found.require_between("max_dynamic_port", client.max_dynamic_port(), client.min_dynamic_port(),
                        highest_port);
  found.require(client.gc_interval() != 0, "gc_interval must be more than 0s");
  found.require(client.no_host_uuid(),
                "no_host_uuid = false is not supported: a node's ID is random");
  found.require(
      std::max(client.gc_disk_usage_threshold(), client.gc_inode_usage_threshold()) <= 100,
      "the gc thresholds are percentages, so at most 100");

  check_ranges("reserved.cores", client.reserved().cores(), found);
  check_ranges("reserved.reserved_ports", client.reserved().reserved_ports(), found);
  check_host_networks(client, found);
  check_options(client, found);
  found.require(
      client.bridge_network_subnet().empty() || parse_network(client.bridge_network_subnet()),
      R"(bridge_network_subnet is not a network such as "172.26.64.0/20")");
  for (const auto& size :
       {client.artifact().http_max_size(), client.artifact().decompression_size_limit()}) {
    found.require(size.empty() || parse_size(size),
                  R"(artifact: {:?} is not a size such as "10GB")", size);
  }
}

void check_plugin(const pb::AgentConfig::Plugin& plugin, findings& found) {
  if (engine_of_plugin(plugin.name()) || is_one_of(plugin.name(), "exec java")) return;
  const findings::within block(found, "plugin", &plugin.name());
  if (plugin.name() != "raw_exec") {
    found.warn("it has no effect: Troupe has no such driver");
    return;
  }
  constexpr std::array<std::string_view, 2> known{"enabled", "no_cgroups"};
  const auto& fields = plugin.config().fields();
  for (const auto& [key, setting] : std::map(fields.begin(), fields.end())) {
    if (key == "enabled") {
      found.require(setting.has_bool_value() || is_one_of(setting.string_value(), "true false"),
                    "enabled must be true or false");
    } else if (key == "no_cgroups") {
      found.warn("no_cgroups has no effect in Troupe");
    } else if (is_one_of(key, "denied_host_uids denied_host_gids denied_envvars")) {
      found.error("{} is not supported", key);
    } else {
      found.error("config has no setting {:?}{}", key, suggestion(key, known));
    }
  }
}

}  // namespace

void check_config(const pb::AgentConfig& config, findings& found) {
  check_numbers(config, found);
  check_consul(config, found);
  check_tls(config, found);
  found.require(config.server().enabled() || config.client().enabled() || config.gateway_only(),
                "an agent needs a role: enable server or client, or use -dev");
  found.require(!config.gateway_only() || !config.client().servers().empty() ||
                    config.consul().client_auto_join(),
                "a gateway needs the address of a server: add -servers=HOST:4647");
  found.require(!config.name().empty() && !config.region().empty() && !config.datacenter().empty(),
                "name, region and datacenter must not be empty");
  found.require(config.datacenter().find('*') == std::string::npos,
                R"(datacenter must not hold "*")");
  found.require_one_of("log_level", config.log_level(), "trace debug info warn error off");
  found.require(std::max({config.ports().http(), config.ports().rpc(), config.ports().serf()}) <=
                    highest_port,
                "ports: the highest port is {}", highest_port);
  for (const std::string& host : config.http_allowed_hosts()) {
    const auto parsed = parse_endpoint(host);
    found.require(parsed && parsed->port == 0,
                  "http_allowed_hosts: {:?} must be a host name, with no port", host);
  }
  for (const std::string& rule : config.telemetry().prefix_filter()) {
    found.require(rule.starts_with('+') || rule.starts_with('-'),
                  "telemetry: prefix_filter: {:?} must start with + or -", rule);
  }
  if (config.server().enabled()) check_server(config.server(), found);
  if (config.client().enabled()) check_client(config, found);
  for (const pb::AgentConfig::Plugin& plugin : config.plugins()) check_plugin(plugin, found);
  check_engines(config, found);
  check_isolation(config, found);
  check_secrets(config, found);
  check_access(config, found);
}

}  // namespace troupe::spec
