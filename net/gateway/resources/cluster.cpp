// What concerns the whole cluster: namespaces, the scheduler's settings, garbage and invariants.
#include "net/api.pb.h"
#include "net/gateway/routes.hpp"

namespace troupe::gateway {
namespace {

using state::snapshot;

pb::NamespaceInfo the_namespace() {
  pb::NamespaceInfo info;
  info.set_name(std::string(default_namespace));
  info.set_description("The namespace of jobs that name none");
  info.set_create_index(1);
  info.set_modify_index(1);
  return info;
}

view list_namespaces(const call& asked, const snapshot& /*records*/) {
  return {1, {}, [&]() -> page {
            json_list list;
            if (default_namespace.starts_with(asked.text("prefix"))) list.add(the_namespace());
            return {list.finish()};
          }};
}

view read_namespace(const call& asked, const snapshot& /*records*/) {
  return {1, {}, [&] {
            if (asked.id != default_namespace) refuse(fault::not_found, "namespace not found");
            return page_of(the_namespace());
          }};
}

view read_scheduler(const call& /*asked*/, const snapshot& records) {
  return table_view<pb::SchedulerConfig>(records, [&] {
    pb::SchedulerConfigReply reply;
    *reply.mutable_scheduler_config() =
        *require(records.scheduler_config(), "scheduler configuration");
    reply.mutable_scheduler_config()->mutable_preemption_config();
    reply.set_index(reply.scheduler_config().modify_index());
    return page_of(reply);
  });
}

void configure_scheduler(call& asked) {
  registry::configure_scheduler action{asked.body<pb::SchedulerConfig>(json::unknown_keys::refuse),
                                       asked.number("cas")};
  // A stale ?cas is no error here: the reply says that nothing was updated.
  const auto answer = [self = asked.shared_from_this()](const result<runtime::receipt>& done) {
    self->attempt([&](const call& same) {
      const bool stale = !done && done.error().kind == fault::conflict;
      pb::UpdatedReply reply;
      reply.set_updated(!stale);
      reply.set_index(stale ? same.agent.store->read().index() : require(done).index);
      same.reply(reply, reply.index());
    });
  };
  asked.agent.leader->send({std::move(action), runtime::reply<runtime::receipt>(answer)});
}

void collect_garbage(call& asked) {
  asked.agent.leader->collect_garbage(asked.when_done<runtime::receipt>(
      [](const call& same, const runtime::receipt& /*done*/) { same.out->send_text(200, ""); }));
}

// A job recounts its summary from its records whenever it starts, and it cannot drift after that.
void reconcile_summaries(call& asked) { asked.out->send_text(200, ""); }

}  // namespace

void add_cluster_routes(route_table& routes) {
  routes.read("/v1/namespaces", list_namespaces);
  routes.read("/v1/namespace/*", read_namespace);
  routes.read("/v1/operator/scheduler/configuration", read_scheduler);
  routes.write(method::put, "/v1/operator/scheduler/configuration", configure_scheduler);
  routes.write(method::put, "/v1/system/gc", collect_garbage).slow();
  routes.serve(method::put, "/v1/system/reconcile/summaries", home::server, reconcile_summaries);
}

}  // namespace troupe::gateway
