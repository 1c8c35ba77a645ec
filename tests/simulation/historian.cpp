#include "tests/simulation/historian.hpp"

#include <spdlog/spdlog.h>
#include <boost/container_hash/hash.hpp>

#include "state/json/codec.hpp"
#include "tests/simulation/cluster.hpp"

namespace troupe::simulation {

void historian::witness(std::span<const state::change> applied) {
  for (const auto& change : applied) {
    for (const auto& fact : change.facts()) {
      std::visit(
          [&](const auto& record) {
            // Protobuf's own bytes would do, if it kept maps in order.
            const auto text = json::encode(*record);
            boost::hash_combine(digest_, std::hash<std::string>()(text));
            spdlog::trace("{} {} {} {}", change.index(), fact.erased ? "erase" : "put",
                          record->GetDescriptor()->name(), text);
            see(*record, fact.erased);
          },
          fact.value);
    }
    for (const auto& id : std::exchange(added_, {})) check_pace(*allocations_.at(id).placement);
  }
}

void historian::resume(const state::snapshot& records, bool restored) {
  if (restored) {
    finished_.clear();
    launches_.clear();
    completed_.clear();
  }
  allocations_.clear();
  records.scan<pb::JobHead>({}, [&](const auto& row) {
    const auto head = row.parse();
    const auto job = state::job_of(*head);
    incarnations_[head->id()] = head->incarnation();
    for (const auto& version : records.all_of<pb::JobVersion>(job)) see(*version, false);
    for (const auto& member : records.allocations_of(job)) allocations_[member.id()] = member;
    return true;
  });
}

void historian::check_finality(const std::string& id, bool finished, bool erased) {
  if (erased && !finished) throw violation("invariant 7: unfinished " + id + " was collected");
  if (!erased && finished_.contains(id)) {
    throw violation("invariant 7: " + id + " was written again after it had finished");
  }
  if (finished) finished_.insert(id);
}

historian::slot_name historian::slot_of(const pb::Placement& record) const {
  return {incarnations_.at(record.job_id()), record.job_revision(), record.task_group(),
          record.index()};
}

void historian::see(const pb::Placement& record, bool erased) {
  auto& member = allocations_[record.id()];
  if (erased) {
    if (!member.finished()) throw violation("invariant 7: " + record.id() + " was collected alive");
    return;
  }
  if (member.placement && !member.wanted() && record.desired_status() == pb::DESIRED_RUN) {
    throw violation("invariant 7: " + record.id() + " was stopped, and is to run again");
  }
  if (!member.placement) {
    ++placements_seen_;
    added_.push_back(record.id());
  }
  member.placement = std::make_shared<pb::Placement>(record);
}

void historian::see(const pb::Observation& record, bool erased) {
  check_finality(record.id(), state::finished(record.client_status()), erased);
  auto& member = allocations_.at(record.id());
  member.observation = std::make_shared<pb::Observation>(record);
  // Work that was being stopped as it completed may be placed again.
  const auto& placement = *member.placement;
  const bool disturbed = !member.wanted() || placement.replace_requested() ||
                         placement.lost_after() != 0 || !record.preempted_by().empty() ||
                         record.eviction() == pb::EVICTION_NOW;
  if (!erased && placement.job_type() == "batch" && !disturbed &&
      record.client_status() == pb::CLIENT_COMPLETE) {
    completed_.insert(slot_of(placement));
  }
}

void historian::see(const pb::JobHead& record, bool erased) {
  const bool born = incarnations_[record.id()] != record.incarnation();
  incarnations_[record.id()] = record.incarnation();
  if (erased || !born || record.parent_id().empty()) return;
  if (!launches_.emplace(record.parent_incarnation(), record.id()).second) {
    throw violation("invariant 8: " + record.id() + " was launched twice");
  }
}

void historian::see(const pb::JobVersion& record, bool erased) {
  if (!erased) versions_[{record.job_id(), record.revision()}] = record;
}

void historian::see(const pb::Evaluation& record, bool erased) {
  check_finality(record.id(), state::finished(record.status()), erased);
}

void historian::see(const pb::Deployment& record, bool erased) {
  check_finality(record.id(), state::finished(record.status()), erased);
}

void historian::check_pace(const pb::Placement& added) {
  const auto before = allocations_.find(added.previous_allocation());
  const bool forced = before != allocations_.end() && before->second.placement->replace_requested();
  if (!forced && completed_.contains(slot_of(added))) {
    throw violation("invariant 7: " + state::name_of(added) + " had completed, and runs again");
  }

  const auto is_update = [&](const pb::Placement& record) {
    const auto old = allocations_.find(record.previous_allocation());
    return old != allocations_.end() && !record.deployment_id().empty() &&
           record.deployment_id() == added.deployment_id() &&
           record.task_group() == added.task_group() &&
           record.job_revision() == added.job_revision() &&
           old->second.placement->desired_description() ==
               "alloc is being updated due to job update" &&
           old->second.placement->deployment_id() != record.deployment_id();
  };
  if (!is_update(added)) return;
  const auto& version = versions_.at({added.job_id(), added.job_revision()});
  int unproven = 0;
  for (const auto& [id, member] : allocations_) {
    const bool healthy = member.verdict() != nullptr && member.verdict()->healthy();
    // One that an earlier deployment placed and this one updated in place is not a replacement.
    const bool placed_by_it = member.placement->create_index() > version.create_index();
    const bool holds = member.wanted() && member.placement->role() == pb::ROLE_HOLDER;
    if (holds && !healthy && placed_by_it && is_update(*member.placement)) ++unproven;
  }
  if (unproven > state::find_group(version.job(), added.task_group())->update().max_parallel()) {
    throw violation("invariant 9: more than max_parallel are replaced with " + added.id());
  }
}

}  // namespace troupe::simulation
