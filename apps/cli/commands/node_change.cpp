// The commands for a node's drain, eligibility and metadata.
#include "apps/cli/commands/commands.hpp"
#include "apps/cli/lookup.hpp"
#include "apps/cli/monitor.hpp"
#include "drivers/views.pb.h"

namespace troupe::cli {
namespace {

bool enables(const arguments& args) {
  if (args.on("enable") == args.on("disable")) throw misuse("Give either -enable or -disable");
  return args.on("enable");
}

duration drain_deadline(const arguments& args) {
  const std::array chosen{args.given("deadline"), args.on("force"), args.on("no-deadline")};
  if (std::ranges::count(chosen, true) > 1) {
    throw misuse("Give only one of -deadline, -force and -no-deadline");
  }
  if (args.on("force")) return std::chrono::seconds(-1);
  if (args.on("no-deadline")) return duration::zero();
  const auto deadline = args.time("deadline").value_or(std::chrono::hours(1));
  if (deadline <= duration::zero()) throw misuse("-deadline must be more than 0");
  return deadline;
}

pb::NodeDrainRequest drain_request(const arguments& args) {
  pb::NodeDrainRequest request;
  if (enables(args)) {
    request.mutable_drain_spec()->set_deadline(drain_deadline(args).count());
    request.mutable_drain_spec()->set_ignore_system_jobs(args.on("ignore-system"));
  } else {
    for (const auto* name : {"deadline", "force", "no-deadline", "ignore-system"}) {
      if (args.given(name)) throw misuse("-{} cannot be used with -disable", name);
    }
    request.set_mark_eligible(!args.on("keep-ineligible"));
  }
  auto& meta = *request.mutable_meta();
  for (const auto& [key, value] : args.pairs("meta")) meta[key] = value;
  if (args.given("m")) meta[args.on("enable") ? "message" : "cancel_message"] = args.text("m");
  return request;
}

int drain(context& call) {
  const auto& args = call.args;
  if (args.on("monitor")) {
    if (args.on("enable") || args.on("disable")) throw misuse("-monitor changes no drain");
    const auto id = chosen_node_id(call);
    if (call.agent().get<pb::Node>("/node/" + id).has_drain_strategy())
      return follow_drain(call, id);
    call.out.line("No drain strategy set");
    return 0;
  }
  auto request = drain_request(args);
  const bool starts = request.has_drain_spec();
  const auto id = chosen_node_id(call);
  const auto question = fmt::format(R"({} draining node "{}"?)", starts ? "Start" : "Stop", id);
  if (!args.on("yes") && !args.on("self") && id != args.operand(0) && !call.out.confirm(question)) {
    call.out.line("Nothing was changed");
    return 0;
  }
  request.set_node_id(id);
  call.agent().put("/node/" + id + "/drain", request);
  call.out.line(R"(Node "{}" drain strategy {})", id, starts ? "set" : "unset");
  return starts && !args.on("detach") ? follow_drain(call, id) : 0;
}

int eligibility(context& call) {
  pb::EligibilityRequest request;
  request.set_eligibility(enables(call.args) ? pb::ELIGIBLE : pb::INELIGIBLE);
  request.set_node_id(chosen_node_id(call));
  call.agent().put("/node/" + request.node_id() + "/eligibility", request);
  call.out.line(R"(Node "{}" scheduling eligibility set: {} for scheduling)", request.node_id(),
                json::text_of(request.eligibility()));
  return 0;
}

// Empty for the agent's own node.
std::string metadata_node(context& call) {
  const auto prefix = call.args.text("node-id");
  return prefix.empty() ? "" : find_node_id(call, prefix);
}

int apply_meta(context& call) {
  pb::NodeMetaRequest request;
  auto& changes = *request.mutable_meta()->mutable_fields();
  for (const auto& key : comma_separated(call.args.text("unset"))) {
    changes[key].set_null_value(google::protobuf::NULL_VALUE);
  }
  for (const auto& operand : call.args.operands()) {
    const auto [key, value] = key_and_value(operand, "Each argument");
    changes[key].set_string_value(value);
  }
  if (changes.empty()) throw misuse("Give at least one key=value, or -unset");
  request.set_node_id(metadata_node(call));
  call.agent().put("/client/metadata", request, {{"node_id", request.node_id()}});
  return 0;
}

int read_meta(context& call) {
  const auto reply = call.agent().fetch("/client/metadata", {{"node_id", metadata_node(call)}});
  if (call.args.on("json")) {
    call.print_json(reply.body);
    return 0;
  }
  const auto meta = decode<pb::NodeMeta>(reply);
  rows dynamic;
  for (const auto& [key, value] : sorted(meta.dynamic().fields())) {
    dynamic.push_back({key, value.has_string_value() ? value.string_value() : "<unset>"});
  }
  call.out.write(ink::bold, "All Meta\n");
  call.out.write(fields_of(meta.meta()));
  call.out.section("Dynamic Meta", fields(dynamic));
  call.out.section("Static Meta", fields_of(meta.configured()));
  return 0;
}

constexpr flag node_id_flag{"node-id", "node", "The node; the agent's own by default."};

int configure(context& call) {
  const auto& addresses = call.args.operands();
  if (call.args.on("servers") == call.args.on("update-servers")) {
    throw misuse("Give either -servers or -update-servers");
  }
  if (call.args.on("servers")) {
    google::protobuf::ListValue known;
    must(json::decode(call.agent().fetch("/agent/servers").body, known));
    for (const auto& each : known.values()) call.out.line("{}", each.string_value());
    return 0;
  }
  if (addresses.empty()) throw misuse("Give at least one server's address");
  call.agent().put("/agent/servers", query{{"address", fmt::to_string(fmt::join(addresses, ","))}});
  call.out.line("Updated server list");
  return 0;
}

}  // namespace

commands node_change_commands() {
  return {
      {"node config",
       "[address]...",
       "Show or replace the servers that a client dials",
       "It asks the client's own agent. A replacement lasts until the client restarts.",
       {{"servers", "", "List the servers that it knows of."},
        {"update-servers", "", "Dial these addresses in place of those in its config."}},
       configure},
      {"node drain",
       "[node]",
       "Move all work off a node, or stop doing so",
       "Services move at the pace of their migrate block, batch work may finish, and system jobs "
       "go last. The node stays ineligible afterwards. Ctrl-C only stops the following.",
       {{"enable", "", "Start draining."},
        {"disable", "", "Stop draining, and make the node eligible."},
        {"deadline", "duration", "Stop whatever is left after this long; 1h by default."},
        {"no-deadline", "", "Wait for as long as it takes."},
        {"force", "", "Stop everything at once."},
        {"ignore-system", "", "Leave system jobs running."},
        {"keep-ineligible", "", "With -disable, leave the node ineligible."},
        {"m", "message", "Record why."},
        {"meta", "key=value", "Record this with the drain. May be given again."},
        {"detach", "", "Do not follow the drain."},
        {"monitor", "", "Follow a drain that is under way."},
        {"yes", "", "Do not ask when only the start of the node's ID is given."},
        self_flag},
       drain},
      {"node eligibility",
       "[node]",
       "Say whether a node takes new work",
       "What already runs there is left alone.",
       {{"enable", "", "Take new work."}, {"disable", "", "Take no new work."}, self_flag},
       eligibility},
      {"node meta apply",
       "[key=value]...",
       "Change a node's metadata",
       "The change outlasts restarts, and outranks the agent's config.",
       {node_id_flag, {"unset", "keys", "Remove these keys, separated by commas."}},
       apply_meta},
      {"node meta read",
       "",
       "Show a node's metadata",
       "",
       {node_id_flag, json_flag, template_flag},
       read_meta},
  };
}

}  // namespace troupe::cli
