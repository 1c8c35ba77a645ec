#include <cstdlib>
#include <unordered_map>

#include "apps/cli/commands/commands.hpp"
#include "apps/cli/lookup.hpp"
#include "apps/console/console.hpp"
#include "apps/console/wording.hpp"

namespace troupe::cli {
namespace {

using console::span_of;
using console::title_of;

constexpr flag node_flag{"node", "node", "Mean this client's actors, instead of the leader's."};
constexpr std::size_t whole_id_length = 36;

// Empty for the leader. A whole ID and -self need no server, which may be what is wrong.
std::string chosen_node(context& call) {
  const auto named = call.args.text("node");
  if (!named.empty() && call.args.on("self")) throw misuse("Give -node or -self, but not both");
  if (call.args.on("self")) return own_node_id(call);
  return named.empty() || named.size() == whole_id_length ? named : find_node_id(call, named);
}

std::string actor_table(const std::vector<pb::Actor>& actors) {
  if (actors.empty()) return "No actors found\n";
  rows lines{{"Path", "Name", "State", "Mailbox", "Rate", "Busy", "Restarts", "Waited", "Waits"}};
  std::string warnings;
  for (const auto& each : actors) {
    lines.push_back({each.path(), each.name(), each.state(), each.mailbox(),
                     console::amount(each.rate()) + "/s", span_of(each.busy()), each.restarts(),
                     each.wait().empty() ? "" : console::age_of(each.waited()), each.wait()});
    for (const auto& warning : each.warnings()) {
      warnings += printable(fmt::format("{} {}", title_of(each), warning)) + '\n';
    }
  }
  return table(lines, "-") + (warnings.empty() ? "" : "\nWarnings\n" + warnings);
}

// The operand is a path, or else what tells one actor from the rest: the start of its ID, or its
// name.
std::string chosen_path(context& call) {
  const auto given = call.args.operand(0);
  if (given == "leader" || given.starts_with("leader/") || given.starts_with("client/")) {
    return given;
  }
  const auto node = chosen_node(call);
  const auto find = [&](const std::string& by) {
    return call.agent().list<pb::Actor>("/actors",
                                        {{by, given}, {"node", node}, {"per_page", "20"}});
  };
  auto found = find("prefix");
  if (found.empty()) found = find("search");
  const auto is_whole = [&](const pb::Actor& each) {
    return each.name() == given || each.id() == given || title_of(each) == given;
  };
  if (std::ranges::any_of(found, is_whole)) std::erase_if(found, std::not_fn(is_whole));
  if (found.empty()) throw failure(R"(No actor matches "{}". What has finished has none.)", given);
  if (found.size() > 1)
    throw failure("\"{}\" matches several actors\n\n{}", given, actor_table(found));
  return found.front().path();
}

int list(context& call) {
  const auto& args = call.args;
  return call.print_list<pb::Actor>("/actors",
                                    {{"node", chosen_node(call)},
                                     {"kind", args.text("kind")},
                                     {"prefix", args.text("prefix")},
                                     {"search", args.text("search")},
                                     {"job", args.text("job")},
                                     {"waiting", if_on(args.on("waiting"))},
                                     {"warned", if_on(args.on("warned"))},
                                     {"sort", args.text("sort")}},
                                    actor_table);
}

int status(context& call) {
  const auto reply = call.agent().fetch("/actor", {{"path", chosen_path(call)}});
  if (call.args.on("json")) {
    call.print_json(reply.body);
    return 0;
  }
  const auto actor = decode<pb::Actor>(reply);
  rows facts{{"Actor", title_of(actor)}};
  for (const auto& [name, value] : console::facts_of(actor)) facts.push_back({name, value});
  for (const auto& warning : actor.warnings()) facts.push_back({"Warning", "it " + warning});
  call.out.write(fields(facts));

  rows links;
  for (const auto& link : actor.links()) links.push_back({link.relation(), link.path()});
  if (!links.empty()) call.out.section("Related", fields(links));
  rows recent{{"Time", "Message", "Became"}};
  for (const auto& each : actor.recent()) {
    recent.push_back({console::time_of_day(each.time()), console::message_in(each), each.became()});
  }
  if (recent.size() > 1) call.out.section("Recent Messages", table(recent, "-"));
  return 0;
}

void print_step(terminal& out, const pb::TraceStep& step) {
  const auto cause = step.cause() == 0 ? "" : fmt::format(" from #{}", step.cause());
  const auto transition = console::transition_in(step);
  out.line("{}", printable(fmt::format("{}  #{}{}  {}: {}{}{}", console::time_of_day(step.time()),
                                       step.number(), cause, title_of(step), step.message(),
                                       transition.empty() ? "" : "  ", transition)));
  for (const auto& note : step.notes()) out.line("{:16}{}", "", printable(note));
}

int trace(context& call) {
  const auto path = chosen_path(call);
  bool is_on = false;
  std::string end;
  const auto print = [&](const pb::TraceStep& step) {
    if (!std::exchange(is_on, true)) call.out.complain(fmt::format("Tracing {}", path));
    end = step.end();
    if (step.number() == 0) return;
    call.args.on("json") ? call.out.data(json::encode(step) + '\n') : print_step(call.out, step);
    call.out.flush();
  };
  call.agent().fetch("/actor/trace", {{"path", path}, {"limit", call.args.text("limit")}},
                     console::steps_to(print));
  call.out.complain("The trace has ended: " + end);
  return end.find("limit") == std::string::npos ? 1 : 0;
}

int restart(context& call) {
  const auto path = chosen_path(call);
  if (!call.args.on("yes") && !call.out.confirm(fmt::format("Restart {}?", printable(path)))) {
    call.out.line("Nothing was restarted.");
    return 0;
  }
  const auto actor = decode<pb::Actor>(call.agent().put("/actor/restart", {{"path", path}}));
  call.out.line("Told {} to restart{}.", printable(title_of(actor)),
                actor.state() == "hung" ? ", which it will once its handler returns" : "");
  return 0;
}

int open_console(context& call) {
  const auto node = chosen_node(call);
  const auto root = node.empty() ? "leader" : "client/" + node;
  // A wrong address is better said on the command line than on an empty screen.
  call.agent().fetch("/actor", {{"path", root}});
  const char* const no_colour = std::getenv("NO_COLOR");
  const bool refused = call.args.on("no-color") || (no_colour != nullptr && *no_colour != '\0');
  console::run({.agent = call.agent().chosen(),
                .root = root,
                .read_only = call.args.on("read-only"),
                .colour = !refused || call.args.on("force-color")});
}

}  // namespace

commands actor_commands() {
  return {
      {"console",
       "",
       "Watch the cluster's actors on a full screen",
       "Shows the supervision tree, each actor's figures and waits, warnings and live traces. "
       "Press ? for its keys.",
       {node_flag, self_flag, {"read-only", "", "Restart nothing.", "TROUPE_CONSOLE_READ_ONLY"}},
       open_console},
      {"actor list",
       "",
       "List the actors of the leader or of a client",
       "",
       {node_flag,
        self_flag,
        {"kind", "kind", "List only this kind, such as job or task-runner."},
        {"prefix", "id", "List only those whose ID starts so."},
        {"search", "text", "List only those with this in their kind, name or state."},
        {"job", "job", "List only those that work for this job."},
        {"waiting", "", "List only those that wait."},
        {"warned", "", "List only those with a warning."},
        {"sort", "order", "Put the most first, by mailbox, rate, busy, restarts or wait."},
        per_page_flag,
        page_token_flag,
        json_flag,
        template_flag},
       list},
      {"actor status",
       "<actor>",
       "Show one actor",
       "Name it by its path, its name or the start of its ID.",
       {node_flag, self_flag, json_flag, template_flag},
       status},
      {"actor trace",
       "<actor>",
       "Follow an actor's messages, and all that they cause",
       "Each step names the one that caused it. With a whole path, the actor need not exist yet.",
       {node_flag,
        self_flag,
        {"limit", "n", "End after this many steps; 10000 by default."},
        {"json", "", "Print a line of JSON for each step."}},
       trace},
      {"actor restart",
       "<actor>",
       "Make an actor fail, so that its supervisor restarts it",
       "It loses its mailbox and loads its records again. Tasks keep running.",
       {node_flag, self_flag, {"yes", "", "Do not ask first."}},
       restart},
  };
}

}  // namespace troupe::cli
