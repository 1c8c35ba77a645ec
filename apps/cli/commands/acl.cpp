#include <algorithm>
#include <cstdlib>

#include "apps/cli/commands/tables.hpp"
#include "apps/cli/views.hpp"
#include "net/access_api.pb.h"
#include "spec/acl/policy.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::cli {
namespace {

std::string path_of(context& call, std::string_view kind) {
  if (call.args.operand(0).empty()) throw misuse("The argument is empty");
  return fmt::format("/acl/{}/{}", kind, escape(call.args.operand(0)));
}

// Prints the reply as JSON under -json, and otherwise through `as_text`.
template <class Record>
int show(context& call, const http_reply& reply, void (*as_text)(terminal&, const Record&)) {
  call.args.on("json") ? call.print_json(reply.body) : as_text(call.out, decode<Record>(reply));
  return 0;
}

// Policies

// $NOMAD_NAMESPACE alone must never give a policy to tasks.
pb::PolicyWorkload workload_from(const arguments& args) {
  pb::PolicyWorkload workload;
  const char* inherited = std::getenv("NOMAD_NAMESPACE");
  const bool names_space = args.text("namespace") != (inherited == nullptr ? "" : inherited);
  if (args.text("job").empty()) {
    if (!names_space && !args.given("group") && !args.given("task")) return workload;
    throw misuse("-namespace, -group and -task attach a policy to a job, so give -job too");
  }
  if (args.text("namespace").empty()) throw misuse("Give the job's -namespace too");
  workload.set_namespace_(args.text("namespace"));
  workload.set_job_id(args.text("job"));
  workload.set_group(args.text("group"));
  workload.set_task(args.text("task"));
  return workload;
}

int apply_policy(context& call) {
  const auto file = call.args.operand(1);
  pb::AclPolicy policy;
  policy.set_name(call.args.operand(0));
  policy.set_description(call.args.text("description"));
  *policy.mutable_job_acl() = workload_from(call.args);
  policy.set_rules(call.out.read(file));
  must(acl::parse_policy(file == "-" ? "<stdin>" : file, policy.rules()));
  call.agent().put(path_of(call, "policy"), policy);
  call.out.line(R"(Successfully wrote "{}" ACL policy!)", policy.name());
  return 0;
}

int list_policies(context& call) {
  return call.print_list<pb::PolicyStub>("/acl/policies", {}, [](const auto& policies) {
    return description_table(policies, "policies");
  });
}

void print_policy(terminal& out, const pb::AclPolicy& policy) {
  out.write(fields({{"Name", policy.name()},
                    {"Description", policy.description()},
                    {"CreateIndex", policy.create_index()},
                    {"ModifyIndex", policy.modify_index()}}));
  if (policy.has_job_acl()) {
    const auto& workload = policy.job_acl();
    out.section("Associated Workload", fields({{"Namespace", workload.namespace_()},
                                               {"JobID", workload.job_id()},
                                               {"Group", workload.group()},
                                               {"Task", workload.task()}}));
  }
  out.section("Rules", "\n");
  out.data(fmt::format("{}\n", spec::trim_right(policy.rules())));
}

int policy_info(context& call) {
  return show(call, call.agent().fetch(path_of(call, "policy")), print_policy);
}

int delete_policy(context& call) {
  call.agent().erase(path_of(call, "policy"));
  call.out.line("Successfully deleted {} policy!", call.args.operand(0));
  return 0;
}

// Roles

std::string policies_of(const pb::AclRole& role) {
  std::vector<std::string> names;
  for (const auto& link : role.policies()) names.push_back(link.name());
  return joined(names);
}

void print_role(terminal& out, const pb::AclRole& role) {
  out.write(fields({{"ID", role.id()},
                    {"Name", role.name()},
                    {"Description", role.description()},
                    {"Policies", policies_of(role)},
                    {"Create Index", role.create_index()},
                    {"Modify Index", role.modify_index()}}));
}

int write_role(context& call, const std::string& path, pb::AclRole role) {
  const auto& args = call.args;
  role.set_name(args.text("name", role.name()));
  role.set_description(args.text("description", role.description()));
  for (const auto& name : args.all("policy")) role.add_policies()->set_name(name);
  if (role.name().empty() || role.policies().empty()) throw misuse("Give -name and -policy");
  return show(call, call.agent().put(path, role), print_role);
}

int create_role(context& call) { return write_role(call, "/acl/role", {}); }

int update_role(context& call) {
  const auto path = path_of(call, "role");
  return write_role(call, path,
                    call.args.on("no-merge") ? pb::AclRole() : call.agent().get<pb::AclRole>(path));
}

int list_roles(context& call) {
  return call.print_list<pb::AclRole>("/acl/roles", {}, [](const auto& roles) {
    rows lines{{"ID", "Name", "Description", "Policies"}};
    for (const auto& each : roles) {
      lines.push_back({each.id(), each.name(), each.description(), policies_of(each)});
    }
    return roles.empty() ? "No ACL roles found\n" : table(lines);
  });
}

int role_info(context& call) {
  const auto path = path_of(call, call.args.on("by-name") ? "role/name" : "role");
  return show(call, call.agent().fetch(path), print_role);
}

int delete_role(context& call) {
  call.agent().erase(path_of(call, "role"));
  call.out.line("ACL role {} successfully deleted", call.args.operand(0));
  return 0;
}

// Tokens

void print_token(terminal& out, const pb::TokenView& token) {
  const bool manages = token.type() == "management";
  rows lines{{"Accessor ID", token.id()},
             {"Secret ID", token.secret_id()},
             {"Name", token.name()},
             {"Type", token.type()},
             {"Global", token.global()},
             {"Create Time", date(token.create_time())},
             {"Expiry Time", date(token.expiration_time())},
             {"Create Index", token.create_index()},
             {"Modify Index", token.modify_index()},
             {"Policies", manages ? "n/a" : fmt::format("[{}]", joined(token.policies(), " "))}};
  if (manages) lines.push_back({"Roles", "n/a"});
  out.write(fields(lines));
  if (manages) return;
  rows roles{{"ID", "Name"}};
  for (const auto& link : token.roles()) roles.push_back({link.id(), link.name()});
  out.section("Roles", token.roles().empty() ? "<none>\n" : table(roles));
}

int bootstrap(context& call) {
  pb::BootstrapRequest request;
  if (!call.args.operands().empty()) {
    const auto text = call.out.read(call.args.operand(0));
    request.set_bootstrap_secret(std::string(spec::trim(spec::without_bom(text))));
    if (request.bootstrap_secret().empty()) throw failure("The file holds no secret");
  }
  return show(call, call.agent().put("/acl/bootstrap", request), print_token);
}

// A token may name a policy that is yet to be written, but a slip is likelier.
void warn_of_missing_policies(context& call) try {
  const auto known = decode_list<pb::PolicyStub>(call.agent().fetch("/acl/policies"));
  for (const auto& name : call.args.all("policy")) {
    if (std::ranges::count(known, name, &pb::PolicyStub::name) > 0) continue;
    call.out.complain(
        fmt::format("Warning: there is no policy {:?}, so it gives no rights yet", name));
  }
} catch (const failure&) {
  // The token is stored, and must be shown whatever else fails.
  return;
}

// Policies or roles that the flags name replace those that the token had.
int write_token(context& call, const std::string& path, pb::TokenView token) {
  const auto& args = call.args;
  token.set_name(args.text("name", token.name()));
  token.set_type(args.text("type", token.type()));
  token.set_global(args.on("global", token.global()));
  const bool manages = token.type() == "management";
  if (manages || args.given("policy")) token.clear_policies();
  if (manages || args.given("role-id") || args.given("role-name")) token.clear_roles();
  for (const auto& name : args.all("policy")) token.add_policies(name);
  for (const auto& id : args.all("role-id")) token.add_roles()->set_id(id);
  for (const auto& name : args.all("role-name")) token.add_roles()->set_name(name);
  const auto reply = call.agent().put(path, token);
  if (args.given("policy")) warn_of_missing_policies(call);
  return show(call, reply, print_token);
}

int create_token(context& call) {
  pb::TokenView token;
  token.set_type("client");
  token.mutable_expiration_ttl()->set_string_value(call.args.text("ttl"));
  return write_token(call, "/acl/token", std::move(token));
}

int update_token(context& call) {
  const auto path = path_of(call, "token");
  return write_token(call, path, call.agent().get<pb::TokenView>(path));
}

int list_tokens(context& call) {
  return call.print_list<pb::TokenView>("/acl/tokens", {}, [](const auto& tokens) {
    rows lines{{"Name", "Type", "Global", "Accessor ID", "Expired"}};
    for (const auto& each : tokens) {
      const bool expired =
          each.has_expiration_time() && from_nanos(each.expiration_time()) <= now();
      lines.push_back({each.name(), each.type(), each.global(), each.id(), expired});
    }
    return tokens.empty() ? "No tokens found\n" : table(lines);
  });
}

int token_info(context& call) {
  return show(call, call.agent().fetch(path_of(call, "token")), print_token);
}

int own_token(context& call) {
  return show(call, call.agent().fetch("/acl/token/self"), print_token);
}

int delete_token(context& call) {
  call.agent().erase(path_of(call, "token"));
  call.out.line("Token {} successfully deleted", call.args.operand(0));
  return 0;
}

std::vector<flag> with_json(std::vector<flag> flags = {}) {
  flags.insert(flags.end(), {json_flag, template_flag});
  return flags;
}

}  // namespace

commands acl_commands() {
  const auto listing = with_json({filter_flag, per_page_flag, page_token_flag});
  constexpr flag name{"name", "name", "What people know it by."};
  constexpr flag description{"description", "text", "What it is for."};
  constexpr flag policy{"policy", "policy", "A policy that it holds. May be given again."};
  constexpr flag type{"type", "type", "client, or management for a token that may do anything."};
  constexpr flag global{"global", "", "The token works in every region."};
  constexpr flag role_id{"role-id", "id", "A role that it holds. May be given again."};
  constexpr flag role_name{"role-name", "name", "The same, by the role's name."};
  return {
      {"acl bootstrap", "[path]", "Make the first management token",
       "Works once. A file, or - for standard input, gives a UUID to be the token's secret.",
       with_json(), bootstrap},
      {"acl policy apply",
       "<policy> <path>",
       "Create or replace a policy",
       "Reads its rules from the file, or from standard input for -.",
       {description,
        {"job", "job", "The tasks of this job hold the policy. Needs -namespace."},
        {"group", "name", "Only those of this group do."},
        {"task", "name", "Only this task of the group does."}},
       apply_policy},
      {"acl policy list", "", "List policies", "", listing, list_policies},
      {"acl policy info", "<policy>", "Show a policy", "", with_json(), policy_info},
      {"acl policy delete", "<policy>", "Delete a policy", "", {}, delete_policy},
      {"acl role create", "", "Create a role", "It needs a name and at least one policy.",
       with_json({name, description, policy}), create_role},
      {"acl role update", "<id>", "Change a role", "Policies are added to those that it has.",
       with_json({name, description, policy, {"no-merge", "", "Keep nothing but its ID."}}),
       update_role},
      {"acl role list", "", "List roles", "", listing, list_roles},
      {"acl role info", "<id>", "Show a role", "",
       with_json({{"by-name", "", "The argument is the role's name."}}), role_info},
      {"acl role delete", "<id>", "Delete a role", "", {}, delete_role},
      {"acl token create", "", "Create a token", "A client token needs a policy or a role.",
       with_json({name,
                  type,
                  global,
                  policy,
                  role_id,
                  role_name,
                  {"ttl", "duration", "How long it lasts; for ever by default."}}),
       create_token},
      {"acl token update", "<accessor>", "Change a token",
       "Policies or roles that are given replace those that it has.",
       with_json({name, type, global, policy, role_id, role_name}), update_token},
      {"acl token list", "", "List tokens, without their secrets", "", listing, list_tokens},
      {"acl token info", "<accessor>", "Show a token", "", with_json(), token_info},
      {"acl token self", "", "Show the token in use", "", with_json(), own_token},
      {"acl token delete", "<accessor>", "Delete a token", "", {}, delete_token},
  };
}

}  // namespace troupe::cli
