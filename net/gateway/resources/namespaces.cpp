#include <fmt/ranges.h>

#include "actors/leader/namespace_gate.hpp"
#include "net/gateway/access/bearer.hpp"
#include "net/gateway/listing.hpp"
#include "net/gateway/resources/access.hpp"
#include "net/gateway/route_lists.hpp"
#include "spec/schema/fields.hpp"

namespace troupe::gateway {
namespace {

using state::snapshot;

view list_namespaces(const call& asked, const snapshot& records) {
  return table_view<pb::Namespace>(records, [&] {
    return listing(asked, *pb::Namespace::descriptor())
        .of_records<pb::Namespace>(records, [&](const pb::Namespace& space) {
          return asked.who->rights.sees_namespace(space.name());
        });
  });
}

view read_namespace(const call& asked, const snapshot& records) {
  const auto found = records.find_by_id<pb::Namespace>(asked.id);
  return record_view(records, found, table_topic<pb::Namespace>(),
                     [found] { return page_of(*require(found, "Namespace")); });
}

void put_namespace(call& asked) {
  if (pass_to_authority(asked)) return;
  auto given = asked.body<pb::NamespaceSpec>(json::unknown_keys::refuse);
  if (const auto refused = spec::take_refused(given); !refused.empty()) {
    refuse(fault::invalid, "not supported in a namespace: {}", fmt::join(refused, ", "));
  }
  if (!asked.id.empty()) asked.check_id(given.name());
  pb::Namespace space;
  space.set_name(asked.id.empty() ? given.name() : asked.id);
  space.set_description(given.description());
  if (given.has_capabilities()) *space.mutable_capabilities() = given.capabilities();
  *space.mutable_meta() = given.meta();
  send_to_access(asked, access::put_namespace{std::move(space)});
}

void delete_namespace(call& asked) {
  // The authoritative region does not know what is in it here.
  if (!asked.agent.leader->configured().authoritative_region.empty()) {
    require(leader::check_vacant(asked.agent.store->read(), asked.id));
  }
  if (!pass_to_authority(asked)) send_to_access(asked, access::delete_namespace{asked.id});
}

}  // namespace

void add_namespace_routes(route_table& routes) {
  routes.read("/v1/namespaces", list_namespaces).slow();
  routes.read("/v1/namespace/*", read_namespace);
  routes.write(method::put, "/v1/namespace", put_namespace);
  routes.write(method::put, "/v1/namespace/*", put_namespace);
  routes.write(method::erase, "/v1/namespace/*", delete_namespace).slow();
}

}  // namespace troupe::gateway
