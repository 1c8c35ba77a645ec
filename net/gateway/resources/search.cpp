#include <algorithm>
#include <array>

#include "net/gateway/access/bearer.hpp"
#include "net/gateway/routes.hpp"
#include "net/gateway/shapes.hpp"
#include "spec/text/words.hpp"

namespace troupe::gateway {
namespace {

namespace can = acl::can;
using acl::subject;
using state::snapshot;
using names = google::protobuf::RepeatedPtrField<std::string>;
using matches = pb::SearchReply::Matches;

constexpr int max_matches = 20;

// Whether the bearer may find this name, which for a node or a pool has no namespace.
using clearance = bool (*)(const bearer& who, std::string_view space, std::string_view name);

// Each finder finds one more than is shown, to tell whether there are more.
struct hunt {
  const snapshot& records;
  const state::range& wanted;
  const bearer& who;
  clearance may_find;
  names& found;

  bool add(std::string_view space, const std::string& name) const {
    if (may_find(who, space, name)) *found.Add() = name;
    return found.size() <= max_matches;
  }
};

template <class Record>
void find_records(const hunt& on) {
  on.records.scan<Record>(on.wanted, [&](const auto& row) {
    const auto record = row.parse();
    if constexpr (std::is_same_v<Record, pb::NodePool> || std::is_same_v<Record, pb::Namespace>) {
      return on.add("", record->name());
    } else if constexpr (std::is_same_v<Record, pb::Node>) {
      return on.add("", record->id());
    } else if constexpr (std::is_same_v<Record, pb::Variable>) {
      return on.add(record->namespace_(), record->path());
    } else if constexpr (std::is_same_v<Record, pb::JobHead>) {
      return record->purged() || on.add(record->namespace_(), record->id());
    } else {
      return on.add(record->namespace_(), record->id());
    }
  });
}

void find_policies(const hunt& on) {
  // Finding them reads every job, which a prefix that no UUID has need not do.
  if (on.wanted.prefix.find_first_not_of("0123456789abcdef-") != std::string::npos) return;
  for (const auto& policy : scaling_policies(on.records, {.space = on.wanted.space})) {
    if (policy.id().starts_with(on.wanted.prefix)) on.add(policy.namespace_(), policy.id());
  }
}

template <acl::capabilities Wanted>
bool has(const bearer& who, std::string_view space, std::string_view /*name*/) {
  return who.may(Wanted, space);
}
bool sees_node(const bearer& who, std::string_view /*space*/, std::string_view /*name*/) {
  return who.rights.allows(subject::node, can::read);
}
bool sees_pool(const bearer& who, std::string_view /*space*/, std::string_view name) {
  return who.rights.allows(subject::node_pool, can::read, name);
}
bool sees_namespace(const bearer& who, std::string_view /*space*/, std::string_view name) {
  return who.rights.sees_namespace(name);
}
bool sees_policy(const bearer& who, std::string_view space, std::string_view /*name*/) {
  return who.may_see_scaling(can::list_scaling_policies, space);
}
bool sees_variable(const bearer& who, std::string_view space, std::string_view path) {
  return who.may_use_variable(can::list, space, path);
}

struct search_context {
  std::string_view name;
  void (*find)(const hunt&);
  names* (matches::*field)();
  clearance may_find;
  // It is searched only for a bearer that has one of these.
  subject about;
  acl::capabilities needs;

  [[nodiscard]] bool is_open_to(const bearer& who, const state::range& wanted) const {
    if (about == subject::space && needs != can::anything && wanted.space) {
      return may_find(who, *wanted.space, "");
    }
    return who.rights.allows_somewhere(about, needs);
  }
};

constexpr auto names_jobs = can::list_jobs | can::read_job;

const std::array<search_context, 9> contexts{{
    {"jobs", find_records<pb::JobHead>, &matches::mutable_jobs, has<names_jobs>, subject::space,
     names_jobs},
    {"evals", find_records<pb::Evaluation>, &matches::mutable_evals, has<can::read_job>,
     subject::space, can::read_job},
    {"allocs", find_records<pb::Placement>, &matches::mutable_allocs, has<can::read_job>,
     subject::space, can::read_job},
    {"nodes", find_records<pb::Node>, &matches::mutable_nodes, sees_node, subject::node, can::read},
    {"deployment", find_records<pb::Deployment>, &matches::mutable_deployment, has<can::read_job>,
     subject::space, can::read_job},
    {"node_pools", find_records<pb::NodePool>, &matches::mutable_node_pools, sees_pool,
     subject::node_pool, can::read},
    {"namespaces", find_records<pb::Namespace>, &matches::mutable_namespaces, sees_namespace,
     subject::space, can::anything},
    {"scaling_policy", find_policies, &matches::mutable_scaling_policy, sees_policy, subject::space,
     can::list_scaling_policies | can::read_job},
    {"vars", find_records<pb::Variable>, &matches::mutable_vars, sees_variable, subject::variable,
     can::anything},
}};

void search(call& asked) {
  const auto request = asked.body<pb::SearchRequest>();
  const bool wants_all = request.context() == "all";
  // Troupe has none of these, so it finds none.
  const bool is_empty = spec::is_one_of(request.context(), "host_volumes plugins volumes");
  if (!wants_all && !is_empty &&
      std::ranges::count(contexts, request.context(), &search_context::name) == 0)
    refuse(fault::invalid, R"(cannot search the context "{}": try "all")", request.context());
  const auto records = asked.agent.store->read();
  const state::range wanted{.space = asked.only_space(), .prefix = request.prefix()};
  pb::SearchReply reply;
  reply.set_index(records.index());
  auto& all = *reply.mutable_matches();
  for (const auto& each : contexts) {
    if (!wants_all && request.context() != each.name) continue;
    if (!each.is_open_to(*asked.who, wanted)) {
      if (wants_all) continue;
      asked.who->deny(fmt::format("the right to search {}", each.name));
    }
    auto& found = *(all.*each.field)();
    each.find({records, wanted, *asked.who, each.may_find, found});
    (*reply.mutable_truncations())[std::string(each.name)] = found.size() > max_matches;
    while (found.size() > max_matches) found.RemoveLast();
  }
  asked.reply(reply, records.index());
}

}  // namespace

void add_search_routes(route_table& routes) {
  routes.serve(method::put, "/v1/search", home::server, search).slow().only_asks();
}

}  // namespace troupe::gateway
