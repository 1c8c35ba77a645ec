#include "net/gateway/access/bearer.hpp"
#include "net/gateway/job_reply.hpp"
#include "net/gateway/listing.hpp"
#include "net/gateway/routes.hpp"
#include "net/gateway/shapes.hpp"

namespace troupe::gateway {
namespace {

using state::snapshot;

page allocation_page(const call& asked, const snapshot& records) {
  listing list(asked, *pb::Allocation::descriptor());
  allocation_shaper shaper(records);
  const bool with_resources = asked.flag("resources");
  const bool with_task_states = asked.flag("task_states", true);
  records.scan<pb::Placement>(list.range(), [&](const auto& row) {
    auto placement = row.parse();
    if (!asked.who->may(acl::can::read_job, placement->namespace_())) return true;
    const auto joined = records.with_observation(std::move(placement));
    if (list.filters() && !list.matches(*shaper.whole_briefly(joined))) return true;
    auto shown = with_resources ? shaper.with_resources(joined) : allocation_stub(joined);
    if (!with_task_states) shown.clear_task_states();
    return list.add(row.position, shown);
  });
  return list.finish();
}

view list_allocations(const call& asked, const snapshot& records) {
  const auto render = [&] { return allocation_page(asked, records); };
  if (asked.text("filter").empty())
    return table_view<pb::Placement, pb::Observation>(records, render);
  // A filter can look into the job.
  return table_view<pb::Placement, pb::Observation, pb::JobHead, pb::JobVersion>(records, render);
}

view read_allocation(const call& asked, const snapshot& records) {
  const auto placement = records.find_by_id<pb::Placement>(asked.id);
  const auto joined = placement ? records.with_observation(placement) : state::allocation{};
  auto seen = record_view(records, placement, record_topic(asked.id), [&records, joined] {
    require(joined.placement, "alloc");
    return page_of(allocation_shaper(records).whole(joined));
  });
  if (placement) seen.index = modify_index_of(joined);
  return seen;
}

void stop(call& asked) {
  const auto found =
      require(asked.agent.store->read().find_by_id<pb::Placement>(asked.id), "alloc");
  asked.agent.leader->send(
      state::job_of(*found),
      {job::stop_allocation{asked.id, asked.flag("no_shutdown_delay")}, job_reply(asked)});
}

}  // namespace

void add_allocation_routes(route_table& routes) {
  routes.read("/v1/allocations", list_allocations).slow().reusable();
  routes.read("/v1/allocation/*", read_allocation);
  routes.write(method::put, "/v1/allocation/*/stop", stop);
}

}  // namespace troupe::gateway
