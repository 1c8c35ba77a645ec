// `node simulate`: fake nodes that join a real cluster.
#include "apps/cli/cli.hpp"
#include "apps/cli/commands/tables.hpp"

namespace troupe::cli {
namespace {

constexpr int most_simulated_nodes = 100'000;

pb::Node plain_node(int number) {
  constexpr std::string_view shape = R"({
    "Datacenter": "dc1", "NodePool": "default",
    "Attributes": {"kernel.name": "linux", "cpu.arch": "amd64", "driver.raw_exec": "1"},
    "Drivers": {"raw_exec": {"Detected": true, "Healthy": true}},
    "NodeResources": {
      "Cpu": {"CpuShares": 20000, "TotalCpuCores": 8, "ReservableCpuCores": [0,1,2,3,4,5,6,7]},
      "Memory": {"MemoryMB": 32768}, "Disk": {"DiskMB": 500000},
      "Networks": [{"Mode": "host", "Device": "lo", "IP": "127.0.0.1", "CIDR": "127.0.0.1/32"}]}})";
  pb::Node node;
  must(json::decode(shape, node));
  node.set_name(fmt::format("simulated-{}", number));
  return node;
}

int simulate(context& call, const daemons& start) {
  const auto& args = call.args;
  if (args.given("nodes") == args.given("count")) throw misuse("Give either -nodes or -count");
  if (args.count("count") > most_simulated_nodes) {
    throw misuse("-count must be at most {}", most_simulated_nodes);
  }
  agent::simulation wanted{.servers = comma_separated(args.text("servers", "127.0.0.1:4647")),
                           .region = args.text("region", "global")};
  if (args.given("ca-cert") || args.given("client-cert") || args.given("client-key")) {
    if (!args.given("ca-cert") || !args.given("client-cert") || !args.given("client-key"))
      throw misuse("Give all of -ca-cert, -client-cert and -client-key, or none");
    wanted.tls.set_rpc(true);
    wanted.tls.set_ca_file(args.text("ca-cert"));
    wanted.tls.set_cert_file(args.text("client-cert"));
    wanted.tls.set_key_file(args.text("client-key"));
  }
  for (int number = 0; number < args.count("count"); ++number) {
    wanted.nodes.push_back(plain_node(number));
  }
  if (args.given("nodes")) {
    const auto read = json::decode_list(call.out.read(args.text("nodes")),
                                        [&] { return &wanted.nodes.emplace_back(); });
    if (!read) throw failure("{}: {}", args.text("nodes"), read.error().message);
  }
  if (wanted.nodes.empty()) throw failure("There are no nodes to simulate");
  must(start.simulate(std::move(wanted)));
  return 0;
}

}  // namespace

commands simulation_commands(const daemons& start) {
  return {
      {.name = "node simulate",
       .summary = "Join fake nodes to a cluster",
       .details =
           "They speak the real protocol and report their tasks as running, but run nothing, "
           "so keep them away from real work. They stay until this command is ended.",
       .flags = {{"servers", "addresses",
                  "The servers' RPC addresses, separated by commas; 127.0.0.1:4647 by default."},
                 {"nodes", "path",
                  "A JSON array of nodes, shaped as `node status -json` shows one."},
                 {"count", "n", "Make this many nodes, each with 8 cores and 32 GiB."},
                 {"ca-cert", "path", "The CA of servers that use TLS."},
                 {"client-cert", "path", "A client agent's certificate, for such servers."},
                 {"client-key", "path", "That certificate's key."},
                 {"region", "name", "The servers' region; global by default.", "NOMAD_REGION"}},
       .run = [&start](context& call) { return simulate(call, start); },
       .general_flags = false},
  };
}

}  // namespace troupe::cli
