// The commands that show services and their checks.
#include "apps/cli/commands/service.hpp"

#include <algorithm>
#include <tuple>

#include "apps/cli/commands/tables.hpp"
#include "apps/cli/lookup.hpp"
#include "net/services.pb.h"
#include "spec/config/endpoint.hpp"
#include "state/records.hpp"

namespace troupe::cli {
namespace {

const std::string none_found = "No service registrations found\n";

template <class Tags>
std::string bracketed(const Tags& tags) {
  return "[" + joined(tags) + "]";
}

std::string service_path(const context& call) { return "/service/" + escape(call.args.operand(0)); }

int list(context& call) {
  return call.print_list<pb::NamespaceServices>("/services", {}, [&](const auto& spaces) {
    rows lines{{"Service Name", "Namespace", "Tags"}};
    for (const auto& space : spaces) {
      for (const auto& one : space.services()) {
        lines.push_back({one.service_name(), space.namespace_(), bracketed(one.tags())});
      }
    }
    if (call.args.text("namespace") != "*") hide(lines, {"Namespace"});
    return spaces.empty() ? none_found : table(lines);
  });
}

std::string instances_text(const context& call, std::vector<pb::ServiceRegistration> found) {
  if (found.empty()) return none_found;
  std::ranges::stable_sort(found, {}, &pb::ServiceRegistration::job_id);
  std::string details;
  rows lines{{"Job ID", "Address", "Tags", "Node ID", "Alloc ID", "Checks"}};
  for (const auto& one : found) {
    const auto address =
        one.port() == 0 ? one.address() : spec::endpoint{one.address(), one.port()}.text();
    const auto* checks = one.failing() ? "failing" : "passing";
    if (one.starting()) checks = "starting";
    lines.push_back({one.job_id(), address, bracketed(one.tags()), call.id(one.node_id()),
                     call.id(one.alloc_id()), checks});
    details += fields({{"ID", one.id()},
                       {"Service Name", one.service_name()},
                       {"Namespace", one.namespace_()},
                       {"Job ID", one.job_id()},
                       {"Alloc ID", one.alloc_id()},
                       {"Node ID", one.node_id()},
                       {"Datacenter", one.datacenter()},
                       {"Address", address},
                       {"Tags", bracketed(one.tags())},
                       {"Checks", checks}}) +
               "\n";
  }
  // Scripts read Nomad's five columns, so the sixth is there only when it has news.
  if (std::ranges::none_of(found, &pb::ServiceRegistration::failing)) hide(lines, {"Checks"});
  return call.args.on("verbose") ? details : table(lines);
}

int info(context& call) {
  return call.print_list<pb::ServiceRegistration>(
      service_path(call), {{"passing", if_on(call.args.on("passing"))}, {"starting", "true"}},
      [&](const auto& found) { return instances_text(call, found); });
}

int erase(context& call) {
  call.agent().erase(service_path(call) + "/" + escape(call.args.operand(1)));
  call.out.line("Successfully deleted service registration");
  return 0;
}

http_reply fetch_checks(context& call, const std::string& allocation) {
  return call.agent().fetch("/client/allocation/" + allocation + "/checks");
}

std::vector<pb::CheckResult> checks_in(http_reply reply) {
  reply.body = R"({"All":)" + reply.body + "}";
  const auto results = decode<pb::CheckResults>(reply);
  std::vector<pb::CheckResult> all;
  for (const auto& [id, one] : results.all()) all.push_back(one);
  std::ranges::sort(all, {}, [](const pb::CheckResult& one) {
    return std::tie(one.service(), one.task(), one.check(), one.id());
  });
  return all;
}

std::string holder_of(const pb::CheckResult& check) {
  return check.task().empty() ? "(group)" : check.task();
}

int checks(context& call) {
  const auto reply = fetch_checks(call, find_allocation(call, call.args.operand(0)).id());
  if (call.args.on("json")) {
    call.print_json(reply.body);
    return 0;
  }
  const auto all = checks_in(reply);
  call.out.line("Status of {} Nomad Service Checks", all.size());
  for (const auto& one : all) {
    rows lines{{"ID", one.id()},         {"Name", one.check()},      {"Group", one.group()},
               {"Task", holder_of(one)}, {"Service", one.service()}, {"Status", one.status()}};
    if (one.status_code() != 0) lines.push_back({"StatusCode", one.status_code()});
    lines.insert(lines.end(),
                 {{"Mode", one.mode()},
                  {"Timestamp", date(duration(std::chrono::seconds(one.timestamp())).count())},
                  {"Output", one.output()}});
    call.out.write("\n" + fields(lines));
  }
  return 0;
}

bool has_checks(const pb::TaskGroup& group) {
  const auto any_in = [](const auto& block) {
    return std::ranges::any_of(block.services(), &pb::Service::checks_size);
  };
  return any_in(group) || std::ranges::any_of(group.tasks(), any_in);
}

}  // namespace

void print_check_table(context& call, const pb::Allocation& allocation) {
  const auto* group = state::find_group(allocation.job(), allocation.task_group());
  if (allocation.client_status() != pb::CLIENT_RUNNING || group == nullptr || !has_checks(*group)) {
    return;
  }
  rows lines{{"Service", "Task", "Name", "Mode", "Status"}};
  try {
    for (const auto& one : checks_in(fetch_checks(call, allocation.id()))) {
      lines.push_back({one.service(), holder_of(one), one.check(), one.mode(), one.status()});
    }
  } catch (const failure& problem) {
    call.out.complain(fmt::format("\nNo checks from the node. {}", problem.what()));
  }
  if (lines.size() > 1) call.out.section("Nomad Service Checks:", table(lines));
}

commands service_commands() {
  return {
      {"service list",
       "",
       "List the services in the built-in registry",
       "Those that are registered with Consul are not among them.",
       {json_flag, template_flag},
       list},
      {"service info",
       "<service>",
       "List a service's instances",
       "",
       {{"passing", "", "Leave out those with a check that does not pass."},
        filter_flag,
        per_page_flag,
        page_token_flag,
        verbose_flag,
        json_flag,
        template_flag},
       info},
      {"service delete",
       "<service> <id>",
       "Take an instance out of the registry",
       "It stays out until its task restarts. `service info -verbose` shows its ID.",
       {},
       erase},
      {"alloc checks",
       "<allocation>",
       "Show how an allocation's service checks stand",
       "",
       {verbose_flag, json_flag, template_flag},
       checks},
  };
}

}  // namespace troupe::cli
