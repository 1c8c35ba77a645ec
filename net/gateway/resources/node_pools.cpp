#include "net/api.pb.h"
#include "net/gateway/access/bearer.hpp"
#include "net/gateway/job_views.hpp"
#include "net/gateway/listing.hpp"
#include "net/gateway/resources/access.hpp"
#include "net/gateway/resources/nodes.hpp"
#include "net/gateway/routes.hpp"

namespace troupe::gateway {
namespace {

using state::snapshot;

state::shared<pb::NodePool> pool_of(const call& asked, const snapshot& records) {
  return require(records.find_by_id<pb::NodePool>(asked.id), "node pool");
}

view list_pools(const call& asked, const snapshot& records) {
  return table_view<pb::NodePool>(records, [&] {
    return listing(asked, *pb::NodePool::descriptor())
        .of_records<pb::NodePool>(records, [&](const auto& pool) {
          return asked.who->rights.allows(acl::subject::node_pool, acl::can::read, pool.name());
        });
  });
}

view read_pool(const call& asked, const snapshot& records) {
  return table_view<pb::NodePool>(records, [&] { return page_of(*pool_of(asked, records)); });
}

view list_nodes(const call& asked, const snapshot& records) {
  return table_view<pb::NodePool, pb::Node>(records, [&] {
    pool_of(asked, records);
    return node_page(asked, records, [&](const auto& node) {
      return asked.id == "all" || node.node_pool() == asked.id;
    });
  });
}

view list_jobs(const call& asked, const snapshot& records) {
  return table_view<pb::NodePool, pb::JobHead>(records, [&] {
    pool_of(asked, records);
    return job_page(asked, records, [&](const auto& head) { return head.node_pool() == asked.id; });
  });
}

void send(call& asked, decltype(registry::command::action) action) {
  const auto changed = [](const call& same, const runtime::receipt& done) {
    pb::UpdatedReply reply;
    reply.set_updated(true);
    reply.set_index(done.index);
    same.reply(reply, done.index);
  };
  asked.agent.leader->send({std::move(action), asked.when_done<runtime::receipt>(changed)});
}

void put_pool(call& asked) {
  if (pass_to_authority(asked)) return;
  auto pool = asked.body<pb::NodePool>(json::unknown_keys::refuse);
  if (!asked.id.empty()) {
    asked.check_id(pool.name());
    pool.set_name(asked.id);
  }
  asked.who->demand(acl::subject::node_pool, acl::can::write, pool.name());
  send(asked, registry::put_pool{std::move(pool)});
}

void delete_pool(call& asked) {
  const auto records = asked.agent.store->read();
  const auto unused = check_pool_unused(pool_of(asked, records)->name(), records);
  // The reason names a node or a job, which another bearer may have no right to know of.
  if (!unused && !asked.who->is_management()) {
    refuse(fault::conflict, R"(node pool "{}" has non-terminal jobs or nodes)", asked.id);
  }
  require(unused);
  if (!pass_to_authority(asked)) send(asked, registry::delete_pool{asked.id});
}

}  // namespace

result<> check_pool_unused(const std::string& pool, const snapshot& records) {
  result<> unused;
  const auto holds = [&](std::string_view what, const std::string& name) {
    unused = fail(fault::conflict, R"(node pool "{}" has {}, such as "{}")", pool, what, name);
  };
  records.scan<pb::Node>({}, [&](const auto& row) {
    if (const auto node = row.parse(); node->node_pool() == pool) holds("nodes", node->name());
    return unused.has_value();
  });
  if (!unused) return unused;
  records.scan<pb::JobHead>({}, [&](const auto& row) {
    const auto head = row.parse();
    if (head->node_pool() == pool && !head->purged() && head->status() != pb::JOB_DEAD) {
      holds("non-terminal jobs", head->id());
    }
    return unused.has_value();
  });
  return unused;
}

void add_node_pool_routes(route_table& routes) {
  routes.read("/v1/node/pools", list_pools).slow();
  routes.read("/v1/node/pool/*", read_pool);
  routes.read("/v1/node/pool/*/nodes", list_nodes).slow();
  routes.read("/v1/node/pool/*/jobs", list_jobs).slow();
  routes.write(method::put, "/v1/node/pools", put_pool);
  routes.write(method::put, "/v1/node/pool/*", put_pool);
  routes.write(method::erase, "/v1/node/pool/*", delete_pool).slow();
}

}  // namespace troupe::gateway
