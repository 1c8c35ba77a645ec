// The commands that watch an agent itself.
#include "apps/cli/commands/tables.hpp"
#include "apps/cli/lookup.hpp"

namespace troupe::cli {
namespace {

int agent_info(context& call) {
  const auto reply = call.agent().fetch("/agent/self");
  if (call.args.on("json")) {
    call.print_json(reply.body);
    return 0;
  }
  const auto print = [&](std::string_view heading, const auto& figures) {
    if (!figures.empty()) call.out.line("{}", heading);
    for (const auto& [name, value] : sorted(figures)) call.out.line("  {} = {}", name, value);
  };
  const auto stats = decode<pb::AgentSelf>(reply).stats();
  print("client", stats.client());
  print("nomad", stats.nomad());
  print("raft", stats.raft());
  print("runtime", stats.runtime());
  return 0;
}

int monitor(context& call) {
  const auto& args = call.args;
  call.agent().fetch(
      "/agent/monitor",
      {{"log_level", args.text("log-level")},
       {"log_json", if_on(args.on("json"))},
       {"node_id", args.given("node-id") ? find_node_id(call, args.text("node-id")) : ""},
       {"server_id", args.text("server-id")},
       {"plain", "true"}},
      call.to_output());
  return 0;
}

int metrics(context& call) {
  const auto& args = call.args;
  const auto format = args.text("format");
  if (!format.empty() && format != "prometheus") throw misuse("-format can only be prometheus");
  const auto reply = call.agent().fetch("/metrics", {{"format", format}});
  if (!format.empty()) {
    call.out.data(reply.body);
  } else if (args.on("json") || args.on("pretty")) {
    call.print_json(reply.body);
  } else {
    call.out.data(reply.body + '\n');
  }
  return 0;
}

}  // namespace

commands monitoring_commands() {
  return {
      {"agent-info", "", "Show the state of an agent", "", {json_flag, template_flag}, agent_info},
      {"monitor",
       "",
       "Follow an agent's log",
       "It can show a finer level than the agent's own log has. It runs until it is interrupted.",
       {{"log-level", "level", "One of trace, debug, info, warn and error; info by default."},
        {"node-id", "node", "Follow this node instead of the agent being talked to."},
        {"server-id", "name", "Follow this server, or \"leader\", instead."},
        {"json", "", "Print each line as JSON."},
        refuse("log-include-location", "", "Troupe's log names no source files.")},
       monitor},
      {"operator metrics",
       "",
       "Print an agent's metrics",
       "",
       {{"format", "name", "\"prometheus\" for its text instead of JSON."},
        {"pretty", "", "Lay the JSON out."},
        json_flag,
        template_flag},
       metrics},
  };
}

}  // namespace troupe::cli
