#include <algorithm>
#include <array>

#include "net/gateway/routes.hpp"
#include "net/gateway/shapes.hpp"

namespace troupe::gateway {
namespace {

using state::snapshot;
using names = google::protobuf::RepeatedPtrField<std::string>;
using matches = pb::SearchReply::Matches;

constexpr int max_matches = 20;

// Each finds one more than is shown, to tell whether there are more.
template <class Record>
void find_records(const snapshot& records, const state::range& wanted, names& found) {
  records.scan<Record>(wanted, [&](const auto& row) {
    const auto record = row.parse();
    if constexpr (std::is_same_v<Record, pb::NodePool>) {
      *found.Add() = record->name();
    } else if constexpr (std::is_same_v<Record, pb::Variable>) {
      *found.Add() = record->path();
    } else if constexpr (std::is_same_v<Record, pb::JobHead>) {
      if (!record->purged()) *found.Add() = record->id();
    } else {
      *found.Add() = record->id();
    }
    return found.size() <= max_matches;
  });
}

void find_namespaces(const snapshot& /*records*/, const state::range& wanted, names& found) {
  if (default_namespace.starts_with(wanted.prefix)) *found.Add() = default_namespace;
}

void find_policies(const snapshot& records, const state::range& wanted, names& found) {
  // Finding them reads every job, which a prefix that no UUID has need not do.
  if (wanted.prefix.find_first_not_of("0123456789abcdef-") != std::string::npos) return;
  for (const auto& policy : scaling_policies(records, {.space = wanted.space})) {
    if (policy.id().starts_with(wanted.prefix)) *found.Add() = policy.id();
  }
}

struct search_context {
  std::string_view name;
  void (*find)(const snapshot&, const state::range&, names&);
  names* (matches::*field)();
};

const std::array<search_context, 9> contexts{{
    {"jobs", find_records<pb::JobHead>, &matches::mutable_jobs},
    {"evals", find_records<pb::Evaluation>, &matches::mutable_evals},
    {"allocs", find_records<pb::Placement>, &matches::mutable_allocs},
    {"nodes", find_records<pb::Node>, &matches::mutable_nodes},
    {"deployment", find_records<pb::Deployment>, &matches::mutable_deployment},
    {"node_pools", find_records<pb::NodePool>, &matches::mutable_node_pools},
    {"namespaces", find_namespaces, &matches::mutable_namespaces},
    {"scaling_policy", find_policies, &matches::mutable_scaling_policy},
    {"vars", find_records<pb::Variable>, &matches::mutable_vars},
}};

void search(call& asked) {
  const auto request = asked.body<pb::SearchRequest>();
  const auto records = asked.agent.store->read();
  state::range wanted{.prefix = request.prefix()};
  if (asked.space() != "*") wanted.space = asked.space();
  pb::SearchReply reply;
  reply.set_index(records.index());
  for (const auto& each : contexts) {
    if (request.context() != "all" && request.context() != each.name) continue;
    auto& found = *(reply.mutable_matches()->*each.field)();
    each.find(records, wanted, found);
    (*reply.mutable_truncations())[std::string(each.name)] = found.size() > max_matches;
    while (found.size() > max_matches) found.RemoveLast();
  }
  if (!reply.has_matches())
    refuse(fault::invalid, R"(cannot search the context "{}": try "all")", request.context());
  asked.reply(reply, records.index());
}

}  // namespace

void add_search_routes(route_table& routes) {
  routes.serve(method::put, "/v1/search", home::server, search).slow();
}

}  // namespace troupe::gateway
