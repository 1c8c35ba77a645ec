#include "net/api.pb.h"
#include "net/gateway/access/bearer.hpp"
#include "net/gateway/job_views.hpp"
#include "net/gateway/listing.hpp"
#include "net/gateway/routes.hpp"

namespace troupe::gateway {
namespace {

using state::snapshot;

// By the bearer's rights, ?job and ?status. Empty if none of them leaves anything out.
std::function<bool(const pb::Evaluation&)> selection(const call& asked) {
  const auto& job = asked.text("job");
  const auto& status = asked.text("status");
  auto readable = readable_by<pb::Evaluation>(*asked.who);
  if (job.empty() && status.empty()) return readable;
  return [&job, &status, readable](const pb::Evaluation& each) {
    return (!readable || readable(each)) && (job.empty() || each.job_id() == job) &&
           (status.empty() || json::text_of(each.status()) == status);
  };
}

view list_evaluations(const call& asked, const snapshot& records) {
  return table_view<pb::Evaluation>(records, [&] {
    return listing(asked, *pb::Evaluation::descriptor()).of_records(records, selection(asked));
  });
}

view count_evaluations(const call& asked, const snapshot& records) {
  return table_view<pb::Evaluation>(records, [&] {
    const listing list(asked, *pb::Evaluation::descriptor());
    const auto wanted = selection(asked);
    pb::CountReply reply;
    records.scan<pb::Evaluation>(list.range(), [&](const auto& row) {
      const auto each = row.parse();
      if (list.matches(*each) && (!wanted || wanted(*each))) reply.set_count(reply.count() + 1);
      return true;
    });
    return page_of(reply);
  });
}

view read_evaluation(const call& asked, const snapshot& records) {
  const auto found = records.find_by_id<pb::Evaluation>(asked.id);
  return record_view(records, found, record_topic(asked.id),
                     [found] { return page_of(*require(found, "eval")); });
}

view list_allocations(const call& asked, const snapshot& records) {
  const auto found = records.find_by_id<pb::Evaluation>(asked.id);
  if (!found) return record_view(records, found, record_topic(asked.id), [] { return page{"[]"}; });
  return allocations_view(asked, records, state::job_of(*found),
                          [&](const auto& each) { return each.eval_id() == asked.id; });
}

}  // namespace

void add_evaluation_routes(route_table& routes) {
  routes.read("/v1/evaluations", list_evaluations).slow().reusable();
  routes.read("/v1/evaluations/count", count_evaluations).slow().reusable();
  routes.read("/v1/evaluation/*", read_evaluation);
  routes.read("/v1/evaluation/*/allocations", list_allocations).slow();
}

}  // namespace troupe::gateway
