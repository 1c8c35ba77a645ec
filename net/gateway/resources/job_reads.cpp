#include <algorithm>
#include <limits>
#include <utility>

#include "net/gateway/job_views.hpp"
#include "net/gateway/routes.hpp"
#include "net/gateway/shapes.hpp"
#include "spec/job/diff.hpp"
#include "spec/text/words.hpp"

namespace troupe::gateway {
namespace {

using state::shared;
using state::snapshot;

// The first revision whose records a request sees. ?all adds those of purged namesakes.
std::uint64_t first_revision(const call& asked, const shared<pb::JobHead>& head) {
  if (asked.flag("all")) return 0;
  return head && !head->purged() ? head->first_revision()
                                 : std::numeric_limits<std::uint64_t>::max();
}

// Newest first; empty if the job is missing.
std::vector<shared<pb::JobVersion>> versions_of(const snapshot& records,
                                                const shared<pb::JobHead>& head) {
  if (!head) return {};
  auto versions = records.all_of<pb::JobVersion>(state::job_of(*head));
  std::erase_if(versions,
                [&](const auto& each) { return each->revision() < head->first_revision(); });
  std::ranges::reverse(versions);
  return versions;
}

template <class Record>
void cover(view& seen, const std::vector<shared<Record>>& shown) {
  for (const auto& each : shown) seen.index = std::max(seen.index, each->modify_index());
}

view list_jobs(const call& asked, const snapshot& records) {
  return table_view<pb::JobHead, pb::JobVersion>(records, [&] { return job_page(asked, records); });
}

view read_job(const call& asked, const snapshot& records) {
  const auto head = live_head(records, asked.job());
  const auto version = head ? current_version(records, *head) : nullptr;
  auto seen = record_view(records, head, job_topic(asked.job()), [head, version] {
    require(head, "job");
    return page_of(job_shape(*version, *head));
  });
  if (version) seen.index = std::max(seen.index, version->modify_index());
  return seen;
}

view read_summary(const call& asked, const snapshot& records) {
  const auto head = live_head(records, asked.job());
  return record_view(records, head, job_topic(asked.job()),
                     [head] { return page_of(summary_shape(*require(head, "job"))); });
}

// Drops the parts that a diff repeats for context, but for the fields that say which block it is.
template <class Diff>
void keep_changes(Diff& diff) {
  const auto prune = [](auto& parts) {
    const auto is_same = [](const auto& each) {
      const bool is_field = requires { each.old_value(); };
      return each.type() == "None" && !(is_field && spec::is_one_of(each.name(), "Name Label"));
    };
    parts.erase(std::remove_if(parts.begin(), parts.end(), is_same), parts.end());
    for (auto& each : parts) keep_changes(each);
  };
  if constexpr (requires { diff.fields(); }) prune(*diff.mutable_fields());
  if constexpr (requires { diff.objects(); }) prune(*diff.mutable_objects());
  if constexpr (requires { diff.tasks(); }) prune(*diff.mutable_tasks());
  if constexpr (requires { diff.task_groups(); }) prune(*diff.mutable_task_groups());
}

// Null unless every version is to be compared with one.
const pb::Job* diff_base(const call& asked, const std::vector<shared<pb::JobVersion>>& versions) {
  if (!asked.text("diff_tag").empty()) {
    refuse(fault::invalid, "?diff_tag is not supported: name the version with ?diff_version");
  }
  const auto wanted = asked.number("diff_version");
  if (!wanted) return nullptr;
  for (const auto& each : versions) {
    if (each->job().version() == *wanted) return &each->job();
  }
  refuse(fault::not_found, "version {} not found", *wanted);
}

// The token is the revision to go on from.
page versions_page(const call& asked, const pb::JobHead& head,
                   const std::vector<shared<pb::JobVersion>>& versions) {
  const auto from = asked.number("next_token").value_or(head.revision());
  const auto per_page = asked.number("per_page").value_or(0);
  const bool brief = asked.flag("brief");
  const auto* base = diff_base(asked, versions);
  pb::JobVersions reply;
  for (auto each = versions.begin(); each != versions.end(); ++each) {
    const auto& version = **each;
    if (version.revision() > from) continue;
    if (per_page != 0 && std::cmp_equal(reply.versions_size(), per_page)) {
      return {json::encode(reply), std::to_string(version.revision())};
    }
    auto& job = *reply.add_versions() = job_shape(version, head);
    if (brief) job.clear_task_groups();
    if (brief) job.clear_payload();
    if (!asked.flag("diffs") || (base == nullptr && each + 1 == versions.end())) continue;
    auto& diff = *reply.add_diffs() =
        spec::diff(base != nullptr ? base : &each[1]->job(), version.job());
    if (brief) keep_changes(diff);
  }
  return page_of(reply);
}

view read_versions(const call& asked, const snapshot& records) {
  const auto head = live_head(records, asked.job());
  const auto versions = versions_of(records, head);
  auto seen = record_view(records, head, job_topic(asked.job()), [&asked, head, versions] {
    require(head, "job");
    return versions_page(asked, *head, versions);
  });
  cover(seen, versions);
  return seen;
}

view read_submission(const call& asked, const snapshot& records) {
  const auto head = live_head(records, asked.job());
  return record_view(records, head, job_topic(asked.job()), [&asked, &records, head] {
    const auto wanted = asked.number("version").value_or(require(head, "job")->version());
    shared<pb::JobSource> source;
    for (const auto& each : versions_of(records, head)) {
      if (each->job().version() == wanted)
        source = records.find<pb::JobSource>(asked.job(), each->revision());
    }
    return page_of(require(source, "job source")->submission());
  });
}

view list_allocations(const call& asked, const snapshot& records) {
  const auto first = first_revision(asked, records.find<pb::JobHead>(asked.job()));
  return allocations_view(asked, records, asked.job(),
                          [first](const auto& each) { return each.job_revision() >= first; });
}

// A job's evaluations or deployments, oldest first.
template <class Record>
view list_work(const call& asked, const snapshot& records) {
  const auto head = records.find<pb::JobHead>(asked.job());
  auto found = records.all_of<Record>(asked.job());
  std::erase_if(found, [first = first_revision(asked, head)](const auto& each) {
    return each->job_revision() < first;
  });
  std::ranges::stable_sort(found, {}, &Record::create_index);
  auto seen = record_view(records, head, job_topic(asked.job()), [found]() -> page {
    json_list list;
    for (const auto& each : found) list.add(*each);
    return {list.finish()};
  });
  seen.topics.push_back(work_topic(asked.job()));
  cover(seen, found);
  return seen;
}

view read_latest_deployment(const call& asked, const snapshot& records) {
  const auto head = live_head(records, asked.job());
  auto latest =
      head ? records.find<pb::Deployment>(asked.job(), head->latest_deployment_id()) : nullptr;
  if (latest && latest->job_revision() < head->first_revision()) latest = nullptr;
  auto seen = record_view(records, head, job_topic(asked.job()),
                          [latest] { return latest ? page_of(*latest) : page{"null"}; });
  seen.topics.push_back(work_topic(asked.job()));
  if (latest) seen.index = std::max(seen.index, latest->modify_index());
  return seen;
}

}  // namespace

void add_job_read_routes(route_table& routes) {
  routes.read("/v1/jobs", list_jobs).slow().reusable();
  routes.read("/v1/job/*", read_job).reusable();
  routes.read("/v1/job/*/summary", read_summary);
  routes.read("/v1/job/*/versions", read_versions).slow();
  routes.read("/v1/job/*/submission", read_submission).slow();
  routes.read("/v1/job/*/allocations", list_allocations).slow();
  routes.read("/v1/job/*/evaluations", list_work<pb::Evaluation>).slow();
  routes.read("/v1/job/*/deployments", list_work<pb::Deployment>).slow();
  routes.read("/v1/job/*/deployment", read_latest_deployment);
}

}  // namespace troupe::gateway
