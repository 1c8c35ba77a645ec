#include "apps/cli/commands/commands.hpp"
#include "apps/cli/files.hpp"
#include "apps/cli/lookup.hpp"
#include "apps/cli/views.hpp"
#include "spec/hcl/read.hpp"

namespace troupe::cli {
namespace {

constexpr std::string_view example_hcl = R"(node_pool "example" {
  description = "What these nodes are for"

  meta {
    owner = "platform"
  }
}
)";

constexpr std::string_view example_json = R"({
  "Name": "example",
  "Description": "What these nodes are for",
  "Meta": {"owner": "platform"}
}
)";

int init(context& call) {
  const auto format = call.args.text("out", "hcl");
  if (format != "hcl" && format != "json") throw misuse("-out must be hcl or json");
  const auto path = call.args.operands().empty() ? "pool.nomad." + format : call.args.operand(0);
  write_new_file(path, format == "hcl" ? example_hcl : example_json);
  if (!call.args.on("quiet")) call.out.line("Example node pool specification written to {}", path);
  return 0;
}

std::string pool_path(const std::string& name) { return "/node/pool/" + escape(name); }

std::string chosen_path(context& call) {
  return pool_path(find_pool(call, call.args.operand(0)).name());
}

int apply(context& call) {
  const auto path = call.args.operand(0);
  const auto text = call.out.read(path);
  pb::NodePool pool;
  must(call.args.on("json") ? json::decode(text, pool, json::unknown_keys::refuse)
                            : spec::read_hcl(path, text, pool, "node_pool"));
  call.agent().put("/node/pools", pool);
  call.out.line(R"(Successfully applied node pool "{}"!)", pool.name());
  return 0;
}

int list(context& call) { return call.print_list<pb::NodePool>("/node/pools", {}, pool_table); }

int info(context& call) {
  const auto pool = find_pool(call, call.args.operand(0));
  if (call.args.on("json")) {
    call.print_json(json::encode(pool));
    return 0;
  }
  call.out.write(fields({{"Name", pool.name()}, {"Description", pool.description()}}));
  call.out.section("Metadata", pool.meta().empty() ? "No metadata\n" : fields_of(pool.meta()));
  const auto& scheduler = pool.scheduler_configuration();
  rows lines{{"Scheduler Algorithm", scheduler.scheduler_algorithm()}};
  if (scheduler.has_memory_oversubscription_enabled()) {
    lines.push_back(
        {"Memory Oversubscription Enabled", scheduler.memory_oversubscription_enabled()});
  }
  call.out.section("Scheduler Configuration", pool.has_scheduler_configuration()
                                                  ? fields(lines)
                                                  : "No scheduler configuration\n");
  return 0;
}

int erase(context& call) {
  const auto name = call.args.operand(0);
  call.agent().erase(pool_path(name));
  call.out.line(R"(Successfully deleted node pool "{}"!)", name);
  return 0;
}

int nodes(context& call) {
  return call.print_list<pb::NodeStub>(chosen_path(call) + "/nodes", {}, [&](const auto& found) {
    rows lines = node_rows(call, found);
    hide(lines, {"Node Pool"});
    return found.empty() ? "No nodes\n" : table(lines);
  });
}

int jobs(context& call) {
  return call.print_list<pb::JobStub>(chosen_path(call) + "/jobs", {},
                                      [&](const auto& found) { return job_table(call, found); });
}

}  // namespace

commands node_pool_commands() {
  const std::vector listing{filter_flag,  per_page_flag, page_token_flag,
                            verbose_flag, json_flag,     template_flag};
  return {
      {"node pool init",
       "[path]",
       "Write an example node pool file",
       "It is pool.nomad.hcl unless named.",
       {{"out", "format", "hcl or json."}, {"quiet", "", "Print nothing."}},
       init,
       false},
      {"node pool apply",
       "<path>",
       "Create or change a node pool",
       "Reads one node_pool block from the file, or from standard input for -.",
       {{"json", "", "The file is JSON."}},
       apply},
      {"node pool list", "", "List node pools", "", listing, list},
      {"node pool info", "<pool>", "Show a node pool", "", {json_flag, template_flag}, info},
      {"node pool delete",
       "<pool>",
       "Delete a node pool",
       "It takes the whole name, and the pool must have no nodes and no live jobs.",
       {},
       erase},
      {"node pool nodes", "<pool>", "List a pool's nodes", "", listing, nodes},
      {"node pool jobs", "<pool>", "List a pool's jobs", "", listing, jobs},
  };
}

}  // namespace troupe::cli
