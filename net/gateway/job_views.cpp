#include "net/gateway/job_views.hpp"

#include <tuple>

#include "net/gateway/listing.hpp"
#include "net/gateway/shapes.hpp"

namespace troupe::gateway {

page job_page(const call& asked, const state::snapshot& records,
              const std::function<bool(const pb::JobHead&)>& wanted) {
  listing list(asked, *pb::JobStub::descriptor(), pb::Job::descriptor());
  const bool with_meta = asked.flag("meta");
  records.scan<pb::JobHead>(list.range(), [&](const auto& row) {
    const auto head = row.parse();
    if (head->purged() || (wanted && !wanted(*head))) return true;
    auto stub = job_stub(*head);
    if (with_meta) *stub.mutable_meta() = current_version(records, *head)->job().meta();
    const bool matches = list.filters_whole()
                             ? list.matches(job_shape(*current_version(records, *head), *head))
                             : list.matches(stub);
    return !matches || list.add(row.position, stub);
  });
  return list.finish();
}

view allocations_view(const call& asked, const state::snapshot& records, const state::job_key& job,
                      const std::function<bool(const pb::Placement&)>& wanted) {
  // The head is rewritten whenever one of the job's records is erased.
  const auto head = records.find<pb::JobHead>(job);
  auto index = head ? head->modify_index() : records.index_of<pb::JobHead>();
  std::vector<state::allocation> found;
  for (auto& placement : records.all_of<pb::Placement>(job)) {
    if (!wanted(*placement)) continue;
    found.push_back(records.with_observation(std::move(placement)));
    index = std::max(index, modify_index_of(found.back()));
  }
  auto render = [&asked, &records, found = std::move(found)]() mutable -> page {
    std::ranges::stable_sort(found, {}, [](const state::allocation& each) {
      return std::tuple(each.placement->create_index(), each.placement->index());
    });
    const bool with_resources = asked.flag("resources");
    allocation_shaper shaper(records);
    json_list list;
    for (const auto& each : found)
      list.add(with_resources ? shaper.with_resources(each) : allocation_stub(each));
    return {list.finish()};
  };
  return {index, {job_topic(job), work_topic(job)}, std::move(render)};
}

}  // namespace troupe::gateway
