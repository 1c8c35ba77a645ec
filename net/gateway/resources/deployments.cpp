#include "net/api.pb.h"
#include "net/gateway/access/bearer.hpp"
#include "net/gateway/job_views.hpp"
#include "net/gateway/listing.hpp"
#include "net/gateway/routes.hpp"

namespace troupe::gateway {
namespace {

using state::snapshot;

view list_deployments(const call& asked, const snapshot& records) {
  return table_view<pb::Deployment>(records, [&] {
    return listing(asked, *pb::Deployment::descriptor())
        .of_records(records, readable_by<pb::Deployment>(*asked.who));
  });
}

view read_deployment(const call& asked, const snapshot& records) {
  const auto found = records.find_by_id<pb::Deployment>(asked.id);
  return record_view(records, found, record_topic(asked.id),
                     [found] { return page_of(*require(found, "deployment")); });
}

view list_allocations(const call& asked, const snapshot& records) {
  const auto found = records.find_by_id<pb::Deployment>(asked.id);
  if (!found) return record_view(records, found, record_topic(asked.id), [] { return page{"[]"}; });
  auto seen = allocations_view(asked, records, state::job_of(*found),
                               [&](const auto& each) { return each.deployment_id() == asked.id; });
  seen.index = std::max(seen.index, found->modify_index());
  return seen;
}

void steered(const call& asked, const runtime::receipt& done) {
  pb::DeploymentReply reply;
  reply.set_eval_id(done.eval_id);
  if (!done.eval_id.empty()) reply.set_eval_create_index(done.index);
  reply.set_deployment_modify_index(done.index);
  if (done.reverted_to) reply.set_reverted_job_version(*done.reverted_to);
  reply.set_index(done.index);
  asked.reply(reply, done.index);
}

pb::DeploymentRequest request_of(const call& asked) {
  auto request = asked.body<pb::DeploymentRequest>();
  asked.check_id(request.deployment_id());
  return request;
}

void steer(call& asked, decltype(job::steer::action) action) {
  const auto found =
      require(asked.agent.store->read().find_by_id<pb::Deployment>(asked.id), "deployment");
  asked.agent.leader->send(state::job_of(*found), {job::steer{asked.id, std::move(action)},
                                                   asked.when_done<runtime::receipt>(steered)});
}

void promote(call& asked) {
  const auto request = request_of(asked);
  if (request.all()) return steer(asked, job::promote{});
  if (request.groups().empty())
    refuse(fault::invalid, R"(set "All", or name the "Groups" to promote)");
  steer(asked, job::promote{{request.groups().begin(), request.groups().end()}});
}

void abandon(call& asked) { steer(asked, job::abandon{}); }

void pause(call& asked) { steer(asked, job::pause{request_of(asked).pause()}); }

void set_health(call& asked) {
  const auto request = request_of(asked);
  const auto& healthy = request.healthy_allocation_ids();
  const auto& unhealthy = request.unhealthy_allocation_ids();
  if (healthy.empty() && unhealthy.empty())
    refuse(fault::invalid, "the request names no allocation");
  steer(asked,
        job::set_health{{healthy.begin(), healthy.end()}, {unhealthy.begin(), unhealthy.end()}});
}

}  // namespace

void add_deployment_routes(route_table& routes) {
  routes.read("/v1/deployments", list_deployments).slow().reusable();
  routes.read("/v1/deployment/*", read_deployment);
  routes.read("/v1/deployment/allocations/*", list_allocations).slow();
  routes.write(method::put, "/v1/deployment/promote/*", promote);
  routes.write(method::put, "/v1/deployment/fail/*", abandon);
  routes.write(method::put, "/v1/deployment/pause/*", pause);
  routes.write(method::put, "/v1/deployment/allocation-health/*", set_health);
}

}  // namespace troupe::gateway
