#include <algorithm>
#include <set>

#include "state/invariants.hpp"
#include "state/invariants/report.hpp"

namespace troupe::state {
namespace {

using invariants::for_each;
using invariants::report;
using invariants::rule;

void check_references(const snapshot& records, std::vector<violation>& found) {
  std::set<std::pair<job_key, std::uint64_t>> versions;
  for_each<pb::JobVersion>(
      records, [&](const auto& version) { versions.emplace(job_of(version), version.revision()); });
  const auto needs_version = [&](const job_key& job, std::uint64_t revision, std::string_view who) {
    if (versions.contains({job, revision})) return;
    report(found, job)
        .add(rule::nothing_dangles, "revision {} is gone, but {} refers to it", revision, who);
  };

  std::set<job_key> heads;
  for_each<pb::JobHead>(records, [&](const pb::JobHead& head) {
    heads.insert(job_of(head));
    needs_version(job_of(head), head.revision(), "the job");
  });
  const auto needs_head = [&](const auto& record, std::string_view kind) {
    if (heads.contains(job_of(record))) return;
    report(found, job_of(record))
        .add(rule::nothing_dangles, "it is gone, but its {} {} remains", kind, record.id());
  };

  for_each<pb::Evaluation>(records, [&](const auto& each) { needs_head(each, "evaluation"); });
  for_each<pb::Deployment>(records, [&](const auto& each) { needs_head(each, "deployment"); });
  for_each<pb::Placement>(records, [&](const pb::Placement& each) {
    needs_head(each, "allocation");
    needs_version(job_of(each), each.job_revision(), "allocation " + each.id());
  });
  for_each<pb::Observation>(records, [&](const pb::Observation& each) {
    if (records.find<pb::Placement>(job_of(each), each.id())) return;
    report(found, job_of(each))
        .add(rule::nothing_dangles, "allocation {} has a status but no placement", each.id());
  });
}

// A dead job may outlast its namespace until it is collected.
void check_namespaces(const snapshot& records, std::vector<violation>& found) {
  std::set<std::string> spaces{"", "default"};
  for_each<pb::Namespace>(records, [&](const auto& each) { spaces.insert(each.name()); });
  for_each<pb::JobHead>(records, [&](const pb::JobHead& head) {
    if (spaces.contains(head.namespace_()) || (head.status() == pb::JOB_DEAD && !head.active()))
      return;
    report(found, job_of(head)).add(rule::nothing_dangles, "it is live, but its namespace is gone");
  });
  for_each<pb::Variable>(records, [&](const pb::Variable& each) {
    if (spaces.contains(each.namespace_())) return;
    report(found, fmt::format("variable {}/{}", each.namespace_(), each.path()))
        .add(rule::nothing_dangles, "its namespace is gone");
  });
}

}  // namespace

std::vector<violation> verify(const snapshot& records, settled mailboxes) {
  std::vector<violation> found;
  invariants::check_jobs(records, mailboxes, found);
  invariants::check_capacity(records, found);
  check_references(records, found);
  check_namespaces(records, found);
  std::ranges::stable_sort(found, {}, &violation::number);
  return found;
}

}  // namespace troupe::state
