#include <filesystem>

#include "apps/cli/agent_error.hpp"
#include "apps/cli/commands/tables.hpp"
#include "apps/cli/lookup.hpp"
#include "apps/cli/views.hpp"
#include "net/access_api.pb.h"
#include "spec/hcl/read.hpp"

namespace troupe::cli {
namespace {

std::string namespace_path(const std::string& name) { return "/namespace/" + escape(name); }

pb::NamespaceSpec from_file(context& call, const std::string& path) {
  if (call.args.given("description")) throw misuse("With a file, set the description in the file");
  const auto text = call.out.read(path);
  pb::NamespaceSpec spec;
  must(call.args.on("json") ? json::decode(text, spec, json::unknown_keys::refuse)
                            : spec::read_hcl(path, text, spec));
  return spec;
}

// What the flags do not name stays as it is.
pb::NamespaceSpec from_flags(context& call, const std::string& name) {
  const auto reply = call.agent().allowing(not_found, {"GET", namespace_path(name)});
  auto spec = reply.status == not_found ? pb::NamespaceSpec() : decode<pb::NamespaceSpec>(reply);
  spec.set_name(name);
  if (call.args.given("description")) spec.set_description(call.args.text("description"));
  return spec;
}

int apply(context& call) {
  const auto input = call.args.operand(0);
  if (input.empty()) throw misuse("The name is empty");
  std::error_code absent;
  const auto found = std::filesystem::status(input, absent);
  // No name has a dot or a slash, so a mistyped file is reported as missing.
  const bool is_file = input == "-" || input.find_first_of("./") != std::string::npos ||
                       (exists(found) && !is_directory(found));
  const auto spec = is_file ? from_file(call, input) : from_flags(call, input);
  call.agent().put("/namespace", spec);
  call.out.line(R"(Successfully applied namespace "{}"!)", spec.name());
  return 0;
}

int list(context& call) {
  return call.print_list<pb::Namespace>("/namespaces", {}, namespace_table);
}

int inspect(context& call) {
  call.print_json(json::encode(find_namespace(call, call.args.operand(0))));
  return 0;
}

int status(context& call) {
  if (call.args.on("json")) return inspect(call);
  const auto space = find_namespace(call, call.args.operand(0));
  const auto& may = space.capabilities();
  const auto or_all = [](const auto& names) { return names.empty() ? "*" : joined(names); };
  rows lines{{"Name", space.name()},
             {"Description", space.description()},
             {"EnabledDrivers", or_all(may.enabled_task_drivers())},
             {"DisabledDrivers", joined(may.disabled_task_drivers())},
             {"EnabledNetworkModes", or_all(may.enabled_network_modes())},
             {"DisabledNetworkModes", joined(may.disabled_network_modes())}};
  call.out.write(fields(lines));
  if (!space.meta().empty()) call.out.section("Metadata", fields_of(space.meta()));
  return 0;
}

int erase(context& call) {
  const auto name = call.args.operand(0);
  call.agent().erase(namespace_path(name));
  call.out.line(R"(Successfully deleted namespace "{}"!)", name);
  return 0;
}

}  // namespace

commands namespace_commands() {
  return {
      {"namespace apply",
       "<name-or-path>",
       "Create or change a namespace",
       "Takes its name, a file that specifies all of it, or - for standard input.",
       {{"description", "text", "What the namespace is for."},
        {"json", "", "The file is JSON."},
        refuse("quota", "name", "Troupe has no quotas.")},
       apply},
      {"namespace list",
       "",
       "List namespaces",
       "",
       {filter_flag, per_page_flag, page_token_flag, json_flag, template_flag},
       list},
      {"namespace status",
       "<namespace>",
       "Show a namespace",
       "",
       {json_flag, template_flag},
       status},
      {"namespace inspect",
       "<namespace>",
       "Print a namespace as JSON",
       "",
       {template_flag},
       inspect},
      {"namespace delete",
       "<namespace>",
       "Delete a namespace",
       "It takes the whole name, and the namespace must have no live jobs and no variables.",
       {},
       erase},
  };
}

}  // namespace troupe::cli
