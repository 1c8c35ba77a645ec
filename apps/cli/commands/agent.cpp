// The commands that start, check or describe the program itself, and talk to no agent.
#include <algorithm>
#include <array>

#include "apps/cli/cli.hpp"
#include "apps/cli/commands/commands.hpp"
#include "spec/config/load.hpp"

namespace troupe::cli {
namespace {

constexpr std::string_view no_effect = "Accepted for Nomad's sake; it has no effect.";

std::vector<flag> agent_flags() {
  std::vector<flag> flags{
      {"config", "path", "A config file, or a folder of .hcl and .json files. May be given again."},
      {"dev", "", "Be server and client on loopback, with raw_exec on and data that is not kept."},
      {"server", "", "Be a server."},
      {"client", "", "Be a client."},
      {"data-dir", "path", "Where to keep data."},
      {"bind", "address", "The address to listen on; 127.0.0.1 by default."},
      {"node", "name", "The agent's name; the host name by default."},
      {"region", "name", "The agent's region; global by default."},
      {"dc", "name", "The agent's datacenter; dc1 by default."},
      {"log-level", "level", "One of trace, debug, info, warn, error and off."},
      {"log-json", "", "Log in JSON."},
      {"bootstrap-expect", "n", "How many servers make the cluster."},
      {"join", "address", "A server to join at the start. May be given again."},
      {"retry-join", "address", "A server to join, trying until it answers. May be given again."},
      {"encrypt", "key", "The secret that servers must share to join each other."},
      {"retry-max", "n", "How often to try to join; 0 for no limit."},
      {"retry-interval", "duration", "How long to wait between tries to join."},
      {"servers", "addresses", "The servers that a client dials: host:port, separated by commas."},
      {"state-dir", "path", "Where a client keeps its own state."},
      {"alloc-dir", "path", "Where a client keeps allocations' folders."},
      {"node-class", "name", "The node's class."},
      {"node-pool", "name", "The node's pool."},
      {"meta", "key=value", "The node's metadata. May be given again."},
      {"network-interface", "name", "The interface whose address tasks get."},
      {"network-speed", "n", "That interface's speed in Mbit/s."},
      {"vault-enabled", "", "Use Vault. The -vault flags are the settings of its block."},
      {"vault-address", "url", "Where Vault is."},
      {"vault-token", "token", "The servers' own token."},
      {"vault-create-from-role", "role", "The token role for tasks' tokens."},
      {"vault-allow-unauthenticated", "", "Ask for no Vault token with a job. On by default."},
      {"vault-ca-file", "path", "The authority of Vault's certificate."},
      {"vault-ca-path", "path", "A folder of such authorities."},
      {"vault-cert-file", "path", "The certificate to show Vault."},
      {"vault-key-file", "path", "That certificate's key."},
      {"vault-tls-server-name", "name", "The name in Vault's certificate."},
      {"vault-tls-skip-verify", "", "Trust any certificate."},
      {"plugin-dir", "path", no_effect},
      {"raft-protocol", "n", no_effect},
      {"rejoin", "", no_effect},
      {"log-include-location", "", no_effect},
      refuse("dev-connect", "", "Troupe has no service mesh."),
      {"acl-enabled", "", "Enforce ACLs."},
      {"acl-replication-token", "token", "A management token of the authoritative region."},
      {"authoritative-region", "name", "The region whose ACLs and namespaces this one copies."},
  };
  constexpr std::string_view as_in_block = "As in the consul block.";
  for (const auto* name :
       {"consul-auto-advertise", "consul-checks-use-advertise", "consul-client-auto-join",
        "consul-server-auto-join", "consul-ssl", "consul-verify-ssl"}) {
    flags.push_back({name, "", as_in_block});
  }
  for (const auto* name :
       {"consul-address", "consul-auth", "consul-ca-file", "consul-cert-file", "consul-key-file",
        "consul-token", "consul-client-service-name", "consul-client-http-check-name",
        "consul-server-service-name", "consul-server-http-check-name",
        "consul-server-serf-check-name", "consul-server-rpc-check-name"}) {
    flags.push_back({name, "value", as_in_block});
  }
  return flags;
}

// A field is set only if its flag is given, so that the files decide the rest.
void read_server_flags(const arguments& args, pb::AgentConfig& config) {
  const auto server = [&] { return config.mutable_server(); };
  const auto join = [&] { return server()->mutable_server_join(); };
  if (args.given("server")) server()->set_enabled(args.on("server"));
  if (args.given("bootstrap-expect"))
    server()->set_bootstrap_expect(args.count("bootstrap-expect"));
  if (args.given("authoritative-region"))
    server()->set_authoritative_region(args.text("authoritative-region"));
  for (const auto& address : args.all("join")) join()->add_start_join(address);
  for (const auto& address : args.all("retry-join")) join()->add_retry_join(address);
  if (args.given("encrypt")) server()->set_encrypt(args.text("encrypt"));
  if (args.given("retry-max")) join()->set_retry_max(args.count("retry-max"));
  if (const auto pause = args.time("retry-interval")) join()->set_retry_interval(pause->count());
}

void read_client_flags(const arguments& args, pb::AgentConfig& config) {
  const auto client = [&] { return config.mutable_client(); };
  if (args.given("client")) client()->set_enabled(args.on("client"));
  for (const auto& address : comma_separated(args.text("servers"))) client()->add_servers(address);
  if (args.given("state-dir")) client()->set_state_dir(args.text("state-dir"));
  if (args.given("alloc-dir")) client()->set_alloc_dir(args.text("alloc-dir"));
  if (args.given("node-class")) client()->set_node_class(args.text("node-class"));
  if (args.given("node-pool")) client()->set_node_pool(args.text("node-pool"));
  for (const auto& [key, value] : args.pairs("meta")) (*client()->mutable_meta())[key] = value;
  if (args.given("network-speed")) client()->set_network_speed(args.count("network-speed"));
  if (args.given("network-interface")) {
    client()->set_network_interface(args.text("network-interface"));
  }
}

// Such as -vault-ca-file, for ca_file in the vault block.
void read_block_flags(const arguments& args, const std::string& block, pb::AgentConfig& config) {
  const auto* holder = pb::AgentConfig::descriptor()->FindFieldByName(block);
  for (int i = 0; i < holder->message_type()->field_count(); ++i) {
    const auto* field = holder->message_type()->field(i);
    auto name = block + "-" + field->name();
    std::ranges::replace(name, '_', '-');
    if (!args.given(name)) continue;
    auto* settings = pb::AgentConfig::GetReflection()->MutableMessage(&config, holder);
    if (field->type() == google::protobuf::FieldDescriptor::TYPE_BOOL) {
      settings->GetReflection()->SetBool(settings, field, args.on(name));
    } else {
      settings->GetReflection()->SetString(settings, field, args.text(name));
    }
  }
}

std::vector<flag> gateway_flags() {
  auto flags = agent_flags();
  constexpr std::array<std::string_view, 7> kept{"config", "servers",   "bind",    "region",
                                                 "node",   "log-level", "log-json"};
  std::erase_if(flags, [&](const flag& each) { return std::ranges::count(kept, each.name) == 0; });
  return flags;
}

int run_agent(context& call, const daemons& start, bool gateway_only) {
  const auto& args = call.args;
  const auto paths = args.all("config");
  spec::agent_sources sources{.dev = args.on("dev"), .paths = {paths.begin(), paths.end()}};
  auto& config = sources.flags;
  config.set_gateway_only(gateway_only);
  if (args.given("data-dir")) config.set_data_dir(std::filesystem::absolute(args.text("data-dir")));
  if (args.given("bind")) config.set_bind_addr(args.text("bind"));
  if (args.given("node")) config.set_name(args.text("node"));
  if (args.given("region")) config.set_region(args.text("region"));
  if (args.given("dc")) config.set_datacenter(args.text("dc"));
  if (args.given("log-level")) config.set_log_level(args.text("log-level"));
  if (args.given("log-json")) config.set_log_json(args.on("log-json"));
  read_server_flags(args, config);
  read_client_flags(args, config);
  for (const auto* block : {"acl", "consul", "vault"}) read_block_flags(args, block, config);
  for (const flag& each : agent_flags()) {
    if (each.help == no_effect && args.given(each.name)) {
      call.out.complain(fmt::format("-{} has no effect in Troupe", each.name));
    }
  }
  must(start.agent(std::move(sources)));
  return 0;
}

int validate_config(context& call) {
  const auto& paths = call.args.operands();
  // The files may be meant for another machine, so this one's name and address play no part.
  const auto settings = must(spec::load_agent_config({.paths = {paths.begin(), paths.end()},
                                                      .host_name = "agent",
                                                      .private_address = "192.0.2.1"}));
  for (const auto& notice : settings.notices) call.out.complain(notice);
  call.out.line("Configuration is valid!");
  return 0;
}

int print_version(context& call) {
  call.out.line("Troupe v{}", TROUPE_VERSION);
  return 0;
}

}  // namespace

commands agent_commands(const daemons& start) {
  return {
      {.name = "agent",
       .summary = "Run a server, a client, or both",
       .details = "It runs until it is signalled. Flags outrank the config files, and later files "
                  "outrank earlier ones.",
       .flags = agent_flags(),
       .run = [&start](context& call) { return run_agent(call, start, false); },
       .general_flags = false},
      {.name = "gateway",
       .summary = "Run the HTTP API alone",
       .details = "It forwards each request to the servers, keeps no data and runs no tasks. It "
                  "reads an agent's config files, and takes the servers from their client block.",
       .flags = gateway_flags(),
       .run = [&start](context& call) { return run_agent(call, start, true); },
       .general_flags = false},
      {.name = "config validate",
       .operands = "<path>...",
       .summary = "Check agent config files",
       .details = "Merges the files and folders as an agent would, and starts nothing.",
       .run = validate_config,
       .general_flags = false},
      {.name = "version",
       .summary = "Print Troupe's version",
       .run = print_version,
       .general_flags = false},
  };
}

}  // namespace troupe::cli
