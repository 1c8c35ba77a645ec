#include "net/gateway/job_views.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "net/gateway/access/bearer.hpp"
#include "net/gateway/listing.hpp"
#include "net/gateway/shapes.hpp"
#include "spec/filter/fields.hpp"
#include "state/store/peek.hpp"

namespace troupe::gateway {
namespace {

// Most filters ask only for what a head repeats of its job, which is far cheaper to read.
const std::set<std::string_view> repeated_in_head{"id",          "parent_id", "name", "namespace",
                                                  "datacenters", "node_pool", "type", "priority",
                                                  "stop",        "status"};

bool head_suffices(const state::excerpt& of_job) {
  return std::ranges::all_of(of_job.parts, [](const auto& part) {
    return repeated_in_head.contains(pb::Job::descriptor()->FindFieldByNumber(part.first)->name());
  });
}

// With what job_shape() derives those fields from.
state::excerpt within_version(state::excerpt of_job) {
  if (const auto groups = of_job.parts.find(pb::Job::kTaskGroupsFieldNumber);
      groups != of_job.parts.end()) {
    groups->second.parts[pb::TaskGroup::kNameFieldNumber].whole = true;
  }
  state::excerpt version;
  version.parts[pb::JobVersion::kJobFieldNumber] = std::move(of_job);
  version.parts[pb::JobVersion::kRevisionFieldNumber].whole = true;
  version.parts[pb::JobVersion::kCreateIndexFieldNumber].whole = true;
  return version;
}

pb::Job filtered_job(const call& asked, const state::snapshot& records, const pb::JobHead& head,
                     const state::excerpt& of_version) {
  pb::JobVersion version;
  state::parse_excerpt(state::peek_version(records, state::job_of(head), head.revision()).value(),
                       of_version, version);
  auto job = job_shape(version, head);
  // A filter would tell what a job's groups hold, one guess at a time.
  if (asked.who->may(acl::can::read_job, head.namespace_())) return job;
  job.clear_task_groups();
  job.clear_payload();
  return job;
}

const pb::Job& outline_of(const pb::JobHead& head, pb::Job& reused) {
  reused.set_id(head.id());
  reused.set_parent_id(head.parent_id());
  reused.set_name(head.name());
  reused.set_namespace_(head.namespace_());
  *reused.mutable_datacenters() = head.datacenters();
  reused.set_node_pool(head.node_pool());
  reused.set_type(head.type());
  reused.set_priority(head.priority());
  reused.set_stop(head.stop());
  reused.set_status(json::text_of(head.status()));
  return reused;
}

}  // namespace

page job_page(const call& asked, const state::snapshot& records,
              const std::function<bool(const pb::JobHead&)>& wanted) {
  listing list(asked, *pb::JobStub::descriptor(), pb::Job::descriptor());
  const bool with_meta = asked.flag("meta");
  const auto of_job = spec::fields_in_filter(asked.text("filter"), *pb::Job::descriptor());
  const bool by_head = head_suffices(of_job);
  const auto of_version = within_version(of_job);
  pb::Job outline;
  const auto passes_whole = [&](const pb::JobHead& head) {
    return by_head ? list.matches(outline_of(head, outline))
                   : list.matches(filtered_job(asked, records, head, of_version));
  };
  records.scan<pb::JobHead>(list.range(), [&](const auto& row) {
    const auto head = row.parse();
    if (head->purged() || (wanted && !wanted(*head))) return true;
    if (!asked.who->may(acl::can::list_jobs, head->namespace_())) return true;
    if (list.filters_whole() && !passes_whole(*head)) return true;
    auto stub = job_stub(*head);
    if (with_meta) *stub.mutable_meta() = current_version(records, *head)->job().meta();
    if (!list.filters_whole() && !list.matches(stub)) return true;
    return list.add(row.position, stub);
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
