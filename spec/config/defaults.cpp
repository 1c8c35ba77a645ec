#include <algorithm>
#include <chrono>

#include "spec/config/endpoint.hpp"
#include "spec/config/stages.hpp"
#include "spec/hcl/read.hpp"
#include "spec/text/address.hpp"
#include "spec/text/utf8.hpp"

namespace troupe::spec {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view defaults = R"(
region     = "global"
datacenter = "dc1"
bind_addr  = "127.0.0.1"
log_level  = "info"
log_rotate_duration = "24h"
ports {
  http = 4646
  rpc  = 4647
  serf = 4648
}
limits {
  http_max_conns_per_client = 100
  rpc_max_conns_per_client  = 100
  https_handshake_timeout   = "5s"
  rpc_handshake_timeout     = "5s"
}
acl {
  token_ttl                = "30s"
  token_min_expiration_ttl = "1m"
  token_max_expiration_ttl = "24h"
}
consul {
  timeout                = "5s"
  server_service_name    = "nomad"
  client_service_name    = "nomad-client"
  server_http_check_name = "Nomad Server HTTP Check"
  server_rpc_check_name  = "Nomad Server RPC Check"
  server_serf_check_name = "Nomad Server Serf Check"
  client_http_check_name = "Nomad Client HTTP Check"
}
server {
  min_heartbeat_ttl       = "10s"
  heartbeat_grace         = "10s"
  failover_heartbeat_ttl  = "5m"
  job_gc_threshold        = "4h"
  eval_gc_threshold       = "1h"
  batch_eval_gc_threshold = "24h"
  deployment_gc_threshold = "1h"
  node_gc_threshold       = "24h"
  acl_token_gc_threshold  = "1h"
  job_tracked_versions    = 6
  max_pending_dispatches  = 250000
  enable_event_broker     = true
  event_buffer_size       = 100
  raft_multiplier         = 1
  raft_trailing_logs      = 10240
}
ui {
  enabled        = true
  show_cli_hints = true
}
autopilot {
  cleanup_dead_servers      = true
  last_contact_threshold    = "200ms"
  max_trailing_logs         = 250
  server_stabilization_time = "500ms"
}
client {
  node_pool                = "default"
  min_dynamic_port         = 20000
  max_dynamic_port         = 32000
  max_kill_timeout         = "30s"
  gc_interval              = "1m"
  gc_disk_usage_threshold  = 80
  gc_inode_usage_threshold = 70
  gc_max_allocs            = 50
  no_host_uuid             = true
}
)";

void fill_folders(const agent_sources& sources, pb::AgentConfig& config) {
  if (config.data_dir().empty() && sources.dev) config.set_data_dir(sources.dev_data_dir);
  const auto settle = [&](std::string& folder, const char* beneath) {
    if (folder.empty() && config.data_dir().empty()) return;
    std::error_code no_working_folder;
    folder = fs::absolute(folder.empty() ? fs::path(config.data_dir()) / beneath : fs::path(folder),
                          no_working_folder)
                 .lexically_normal();
  };
  settle(*config.mutable_data_dir(), "");
  settle(*config.mutable_server()->mutable_data_dir(), "server");
  settle(*config.mutable_client()->mutable_state_dir(), "client");
  settle(*config.mutable_client()->mutable_alloc_dir(), "alloc");
}

std::optional<endpoint> read_endpoint(std::string_view name, const std::string& text, int port,
                                      findings& found) {
  std::optional<endpoint> parsed = parse_endpoint(text, port);
  if (parsed) return parsed;
  if (text.find("provider=") != std::string::npos) {
    found.error("{}: cloud auto-join is not supported: list the addresses", name);
  } else {
    found.error("{} is {:?}, which is not an address", name, text);
  }
  return std::nullopt;
}

void settle_bind_address(std::string_view name, std::string& address, findings& found) {
  if (const auto parsed = read_endpoint(name, address, 0, found)) {
    address = parsed->host == "localhost" ? "127.0.0.1" : parsed->host;
    found.require(parsed->port == 0 && parse_address(address),
                  "{} must be an IP address, with no port", name);
  }
}

void fill_addresses(const agent_sources& sources, pb::AgentConfig& config, findings& found) {
  settle_bind_address("bind_addr", *config.mutable_bind_addr(), found);
  const auto settle = [&](std::string_view protocol, int port, std::string& bound,
                          std::string& advertised) {
    if (bound.empty()) {
      bound = config.bind_addr();
    } else {
      settle_bind_address(fmt::format("addresses.{}", protocol), bound, found);
    }
    const std::string name = fmt::format("advertise.{}", protocol);
    auto dialled =
        advertised.empty() ? endpoint{bound, port} : read_endpoint(name, advertised, port, found);
    if (!dialled) return;
    if (dialled->is_wildcard()) {
      found.require(!sources.private_address.empty(),
                    "this machine has no private address for others to dial: set {}", name);
      dialled->host = sources.private_address;
    }
    advertised = dialled->text();
  };
  auto& bound = *config.mutable_addresses();
  auto& advertised = *config.mutable_advertise();
  settle("http", config.ports().http(), *bound.mutable_http(), *advertised.mutable_http());
  settle("rpc", config.ports().rpc(), *bound.mutable_rpc(), *advertised.mutable_rpc());
  // It serves all that the RPC port does, so by default it is no more open.
  if (bound.serf().empty()) bound.set_serf(bound.rpc());
  settle("serf", config.ports().serf(), *bound.mutable_serf(), *advertised.mutable_serf());
}

void fill_joins(pb::AgentConfig::Server& server, findings& found) {
  auto& join = *server.mutable_server_join();
  join.mutable_retry_join()->MergeFrom(server.retry_join());
  join.mutable_start_join()->MergeFrom(server.start_join());
  server.clear_retry_join();
  server.clear_start_join();
  if (!join.has_retry_max()) join.set_retry_max(server.retry_max());
  if (!join.has_retry_interval()) {
    // A limit was written with Nomad's interval in mind.
    const duration usual = std::chrono::seconds(join.retry_max() == 0 ? 1 : 30);
    join.set_retry_interval(server.has_retry_interval() ? server.retry_interval() : usual.count());
  }
  if (!server.enabled()) return;
  for (const auto& text : join.retry_join()) read_endpoint("retry_join", text, 0, found);
  for (const auto& text : join.start_join()) read_endpoint("start_join", text, 0, found);
}

// An agent with a consul block and no other way to find its servers looks there.
void fill_auto_join(pb::AgentConfig& config) {
  auto& consul = *config.mutable_consul();
  const auto& server = config.server();
  if (!consul.has_server_auto_join() && server.enabled()) {
    consul.set_server_auto_join(server.bootstrap_expect() != 1 &&
                                server.server_join().retry_join().empty() &&
                                server.server_join().start_join().empty());
  }
  if (!consul.has_client_auto_join())
    consul.set_client_auto_join(config.client().servers().empty());
  if (!consul.has_auto_advertise() && server.enabled() && consul.server_auto_join()) {
    consul.set_auto_advertise(true);
  }
}

void fill_server(pb::AgentConfig::Server& server, findings& found) {
  fill_joins(server, found);
  if (server.has_default_scheduler_config() &&
      server.default_scheduler_config().scheduler_algorithm().empty()) {
    server.mutable_default_scheduler_config()->set_scheduler_algorithm("binpack");
  }
}

void fill_client(pb::AgentConfig::Client& client, findings& found) {
  auto written = std::move(*client.mutable_servers());
  client.clear_servers();
  written.MergeFrom(client.server_join().retry_join());
  written.MergeFrom(client.server_join().start_join());
  for (const std::string& text : written) {
    const auto server = read_endpoint("client.servers", text, standard_rpc_port, found);
    // One that cannot be read has its error, and is kept so as not to be reported as missing too.
    const auto address = server ? server->text() : text;
    if (std::ranges::count(client.servers(), address) == 0) client.add_servers(address);
  }
  if (client.node_pool().empty()) client.set_node_pool("default");
  if (client.has_drain_on_shutdown() && !client.drain_on_shutdown().has_deadline()) {
    client.mutable_drain_on_shutdown()->set_deadline(duration(std::chrono::hours(1)).count());
  }
}

// The last plugin block that says decides. The client applies its driver options on top of this.
bool wants_raw_exec(const pb::AgentConfig& config) {
  bool enabled = config.dev_mode();
  for (const pb::AgentConfig::Plugin& plugin : config.plugins()) {
    const auto setting = plugin.config().fields().find("enabled");
    if (plugin.name() != "raw_exec" || setting == plugin.config().fields().end()) continue;
    enabled = setting->second.bool_value() || setting->second.string_value() == "true";
  }
  return enabled;
}

}  // namespace

pb::AgentConfig with_defaults(const pb::AgentConfig& written, const agent_sources& sources,
                              findings& found) {
  pb::AgentConfig config;
  if (const result<> read = read_hcl("the defaults", defaults, config); !read) {
    found.error("{}", read.error().message);
  }
  if (sources.dev) {
    auto& telemetry = *config.mutable_telemetry();
    telemetry.set_prometheus_metrics(true);
    telemetry.set_publish_node_metrics(true);
    telemetry.set_publish_allocation_metrics(true);
  }
  config.MergeFrom(written);
  config.set_dev_mode(sources.dev);
  if (config.name().empty()) config.set_name(sources.host_name);
  config.set_log_level(to_lower(config.log_level()));
  for (std::string& host : *config.mutable_http_allowed_hosts()) host = to_lower(host);
  if (sources.dev && !config.server().has_bootstrap_expect())
    config.mutable_server()->set_bootstrap_expect(1);
  if (!config.server().has_default_service_provider()) {
    config.mutable_server()->set_default_service_provider(sources.dev ? "nomad" : "consul");
  }
  fill_folders(sources, config);
  fill_addresses(sources, config, found);
  fill_server(*config.mutable_server(), found);
  fill_client(*config.mutable_client(), found);
  if (written.has_consul()) fill_auto_join(config);
  config.mutable_client()->set_raw_exec_enabled(wants_raw_exec(config));
  return config;
}

}  // namespace troupe::spec
