#include "apps/agent/settings.hpp"

#include <cstdlib>

#include "actors/keyring/safe.hpp"
#include "drivers/vault/connection.hpp"
#include "spec/text/ranges.hpp"

namespace troupe::agent {
namespace {

result<drivers::host_settings> host_settings(const pb::AgentConfig::Client& client) {
  drivers::host_settings host{.network_interface = client.network_interface(),
                              .network_speed = client.network_speed(),
                              .cpu_total_compute = client.cpu_total_compute(),
                              .memory_total_mb = client.memory_total_mb(),
                              .disk_total_mb = client.disk_total_mb(),
                              .disk_free_mb = client.disk_free_mb(),
                              .min_dynamic_port = client.min_dynamic_port(),
                              .max_dynamic_port = client.max_dynamic_port()};
  const auto& reserved = client.reserved();
  const auto cores = spec::parse_ranges(reserved.cores());
  if (!cores) return fail(cores);
  host.reserved.mutable_cpu()->set_cpu_shares(reserved.cpu());
  host.reserved.mutable_cpu()->mutable_reserved_cpu_cores()->Add(cores->begin(), cores->end());
  host.reserved.mutable_memory()->set_memory_mb(reserved.memory());
  host.reserved.mutable_disk()->set_disk_mb(reserved.disk());
  host.reserved.mutable_networks()->set_reserved_host_ports(reserved.reserved_ports());
  for (const auto& given : client.host_networks()) {
    auto& network = host.host_networks.emplace_back();
    network.set_name(given.name());
    network.set_cidr(given.cidr());
    network.set_interface(given.interface());
    network.set_reserved_ports(given.reserved_ports());
  }
  return host;
}

pb::DrainStrategy drain_strategy(const pb::AgentConfig::DrainOnShutdown& given) {
  pb::DrainStrategy strategy;
  strategy.set_deadline(given.force() ? -1 : given.deadline());
  strategy.set_ignore_system_jobs(given.ignore_system_jobs());
  return strategy;
}

}  // namespace

leader::settings leader_settings(const pb::AgentConfig& config) {
  const auto& server = config.server();
  leader::settings chosen{.region = config.region(),
                          .min_heartbeat_ttl = duration(server.min_heartbeat_ttl()),
                          .heartbeat_grace = duration(server.heartbeat_grace()),
                          .failover_heartbeat_ttl = duration(server.failover_heartbeat_ttl()),
                          .job_gc_threshold = duration(server.job_gc_threshold()),
                          .eval_gc_threshold = duration(server.eval_gc_threshold()),
                          .batch_eval_gc_threshold = duration(server.batch_eval_gc_threshold()),
                          .deployment_gc_threshold = duration(server.deployment_gc_threshold()),
                          .node_gc_threshold = duration(server.node_gc_threshold()),
                          .job_tracked_versions = server.job_tracked_versions(),
                          .max_pending_dispatches = server.max_pending_dispatches(),
                          .builtin_services = server.default_service_provider() == "nomad"};
  if (server.has_default_scheduler_config())
    chosen.default_scheduler_config = server.default_scheduler_config();
  if (server.has_root_key_rotation_threshold()) {
    chosen.root_key_rotation_threshold = duration(server.root_key_rotation_threshold());
  }
  if (server.has_root_key_gc_threshold()) {
    chosen.root_key_gc_threshold = duration(server.root_key_gc_threshold());
  }
  const auto& acl = config.acl();
  chosen.acl_enabled = acl.enabled();
  chosen.acl_token_gc_threshold = duration(server.acl_token_gc_threshold());
  chosen.token_min_expiration_ttl = duration(acl.token_min_expiration_ttl());
  chosen.token_max_expiration_ttl = duration(acl.token_max_expiration_ttl());
  // As in Nomad, regions share nothing without ACLs.
  if (acl.enabled() && server.authoritative_region() != config.region()) {
    chosen.authoritative_region = server.authoritative_region();
  }
  chosen.keys =
      std::make_shared<keyring::safe>(std::filesystem::path(server.data_dir()) / "keystore");
  return chosen;
}

std::shared_ptr<const std::string> vault_token(const pb::AgentConfig& config) {
  const char* inherited = std::getenv("VAULT_TOKEN");
  const auto& given = config.vault().token();
  return std::make_shared<const std::string>(given.empty() && inherited != nullptr ? inherited
                                                                                   : given);
}

result<std::shared_ptr<const vault::settings>> vault_settings(const pb::AgentConfig& config,
                                                              drivers::http::client& web) {
  const auto& block = config.vault();
  if (!block.enabled()) return nullptr;
  const auto way = drivers::vault::connect(web, block);
  if (!way) return fail(way);
  const auto chosen = std::make_shared<vault::settings>();
  chosen->peer = way->peer;
  chosen->create_from_role = block.create_from_role();
  if (block.has_task_token_ttl()) chosen->task_token_ttl = duration(block.task_token_ttl());
  chosen->token = vault_token(config);
  return chosen;
}

result<client::settings> client_settings(const pb::AgentConfig& config) {
  const auto& client = config.client();
  auto host = host_settings(client);
  if (!host) return fail(host);
  client::settings chosen{.name = config.name(),
                          .region = config.region(),
                          .datacenter = config.datacenter(),
                          .node_class = client.node_class(),
                          .node_pool = client.node_pool(),
                          .http_address = config.advertise().http(),
                          .meta = {client.meta().begin(), client.meta().end()},
                          .state_dir = client.state_dir(),
                          .alloc_dir = client.alloc_dir(),
                          .host = std::move(*host),
                          .raw_exec_enabled = client.raw_exec_enabled(),
                          .options = {client.settings().begin(), client.settings().end()},
                          .max_kill_timeout = duration(client.max_kill_timeout()),
                          .gc_interval = duration(client.gc_interval()),
                          .gc_max_allocs = client.gc_max_allocs(),
                          .gc_disk_usage_threshold = client.gc_disk_usage_threshold(),
                          .gc_inode_usage_threshold = client.gc_inode_usage_threshold(),
                          .agent = config};
  chosen.tls_enabled = config.tls().http();
  if (client.has_drain_on_shutdown())
    chosen.drain_on_shutdown = drain_strategy(client.drain_on_shutdown());
  return chosen;
}

}  // namespace troupe::agent
