#include "actors/client/coordinator/assignments.hpp"

#include <spdlog/spdlog.h>

#include "actors/client/coordinator/logic.hpp"
#include "drivers/files/folder.hpp"

namespace troupe::client::coordinator {
namespace {

// Gives the allocations of one group one copy of it to share.
class job_cutter {
 public:
  explicit job_cutter(const pb::Assignments& heard) {
    for (const auto& version : heard.versions()) {
      versions_[{state::job_of(version), version.revision()}].job = &version.job();
    }
  }

  shared<pb::Job> job_for(const pb::Placement& placement) {
    const auto found = versions_.find({state::job_of(placement), placement.job_revision()});
    if (found == versions_.end()) return nullptr;
    auto& cut = found->second.groups[placement.task_group()];
    if (!cut) cut = cut_out_group(*found->second.job, placement.task_group());
    return cut;
  }

 private:
  struct version {
    const pb::Job* job = nullptr;
    std::map<std::string, shared<pb::Job>> groups;
  };
  std::map<std::pair<state::job_key, std::uint64_t>, version> versions_;
};

// After a restore, the servers may await an allocation that has moved on here, or has gone.
bool go_back(ledger& book, const pb::Assignment& heard, job_cutter& jobs) {
  if (heard.finished()) return false;
  const auto& id = heard.placement().id();
  // Nothing is left to report of it, so it runs again.
  if (book.is_buried(id)) book.erase(id);
  const auto known = book.find(id);
  if (!known || !is_forgotten(*known, heard)) return false;
  const auto job = jobs.job_for(heard.placement());
  book.update(id, [&](entry& own) {
    rewind(own, heard);
    if (job) own.job = job;
  });
  return true;
}

bool enter(ledger& book, const pb::Assignment& heard, job_cutter& jobs) {
  const auto& id = heard.placement().id();
  if (!drivers::is_plain_name(id) || id.size() > 64) {
    spdlog::error("the servers assigned an allocation with the unusable ID \"{}\"", id);
    return false;
  }
  const auto known = book.find(id);
  if (!known && (heard.finished() || book.is_buried(id))) {
    if (heard.finished()) book.erase(id);
    return false;
  }
  auto merged = merge(known ? known->assignment.get() : nullptr, heard);
  if (!merged) return false;
  const auto assignment = std::make_shared<const pb::LocalAssignment>(std::move(*merged));
  const auto& placement = assignment->placement();
  if (!known) {
    book.add(id, {.assignment = assignment, .job = jobs.job_for(placement)});
    return true;
  }
  const bool updated = placement.job_revision() != known->placement().job_revision();
  const auto job = updated ? jobs.job_for(placement) : nullptr;
  book.update(id, [&](entry& own) {
    own.assignment = assignment;
    if (job) own.job = job;
  });
  return true;
}

}  // namespace

std::set<std::string> enter_assignments(ledger& book, const pb::Assignments& heard) {
  std::set<std::string> gone(heard.collected().begin(), heard.collected().end());
  if (heard.complete()) {
    for (const auto& ids : {book.ids(), book.buried()}) gone.insert(ids.begin(), ids.end());
    for (const auto& assignment : heard.assignments()) gone.erase(assignment.placement().id());
  }
  std::set<std::string> changed;
  job_cutter jobs(heard);
  for (const auto& assignment : heard.assignments()) {
    if ((heard.complete() && go_back(book, assignment, jobs)) || enter(book, assignment, jobs)) {
      changed.insert(assignment.placement().id());
    }
  }
  for (const auto& id : gone) {
    if (book.is_buried(id)) book.erase(id);
    if (raise_flag(book, id, &pb::LocalAssignment::set_collected)) changed.insert(id);
  }
  return changed;
}

bool raise_flag(ledger& book, const std::string& id, void (pb::LocalAssignment::*set)(bool)) {
  const auto known = book.find(id);
  if (!known) return false;
  auto raised = std::make_shared<pb::LocalAssignment>(*known->assignment);
  ((*raised).*set)(true);
  book.update(id, [&](entry& own) { own.assignment = raised; });
  return true;
}

}  // namespace troupe::client::coordinator
