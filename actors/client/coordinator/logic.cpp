#include "actors/client/coordinator/logic.hpp"

#include <algorithm>

namespace troupe::client::coordinator {
namespace {

using namespace std::chrono_literals;

// A welcome is a little later than its heartbeat, even when all is well.
constexpr duration welcome_allowance = 1s;
constexpr duration burst_pause = 1s;
constexpr duration longest_deferral = 10s;
constexpr duration departure_patience = 10s;
// An early welcome may answer a heartbeat from before the drain request.
constexpr duration drain_request_time = 250ms;

std::optional<duration> silence_limit(const pb::TaskGroup& group) {
  const auto limit =
      std::max(group.disconnect().stop_on_client_after(), group.stop_after_client_disconnect());
  if (limit <= 0) return std::nullopt;
  return duration(limit);
}

}  // namespace

holding summarize(const entry& own) {
  const auto& placement = own.placement();
  const auto& assignment = *own.assignment;
  holding held{.finished = own.finished(),
               .stopping = own.stopping(),
               .disowned = own.disowned(),
               .collected = assignment.collected(),
               .adopted = own.is_adopted(),
               .receipted = own.receipted >= own.progress().report().sequence() ||
                            assignment.finished() || assignment.collected(),
               .attended = own.notes != nullptr,
               .removing = assignment.removing(),
               .keeps_disk = own.keeps_disk(),
               .runs_everywhere = state::runs_everywhere(placement.job_type()),
               .received_at = from_nanos(own.progress().received_at()),
               .predecessors = {placement.waits_for().begin(), placement.waits_for().end()}};
  if (!placement.previous_allocation().empty()) {
    held.predecessors.push_back(placement.previous_allocation());
  }
  if (own.needs_disk()) held.takes_disk_from = placement.previous_allocation();
  if (!held.finished && !held.stopping) held.stop_when_silent_for = silence_limit(own.group());
  return held;
}

std::optional<pb::LocalAssignment> merge(const pb::LocalAssignment* known, pb::Assignment heard) {
  const bool newer =
      known == nullptr || heard.placement().modify_index() > known->placement().modify_index();
  if (!newer && (known->finished() || !heard.finished())) return std::nullopt;
  auto merged = known != nullptr ? *known : pb::LocalAssignment();
  merged.set_finished(merged.finished() || heard.finished());
  if (newer) {
    heard.mutable_placement()->clear_metrics();
    *merged.mutable_placement() = std::move(*heard.mutable_placement());
  }
  return merged;
}

bool is_forgotten(const entry& own, const pb::Assignment& heard) {
  const auto& known = *own.assignment;
  const auto& theirs = heard.placement();
  return known.finished() || known.collected() || heard.report_sequence() < own.receipted ||
         theirs.modify_index() < known.placement().modify_index() ||
         // New servers count their indexes on from the snapshot's.
         (theirs.modify_index() == known.placement().modify_index() &&
          theirs.modify_time() != known.placement().modify_time());
}

void rewind(entry& own, pb::Assignment heard) {
  const bool is_wanted = heard.placement().desired_status() == pb::DESIRED_RUN;
  auto next = std::make_shared<pb::LocalAssignment>(*own.assignment);
  next->set_abandoned(next->abandoned() || (is_wanted && own.stopping()));
  next->set_finished(false);
  next->set_collected(false);
  heard.mutable_placement()->clear_metrics();
  *next->mutable_placement() = std::move(*heard.mutable_placement());
  own.assignment = std::move(next);
  own.receipted = std::min(own.receipted, heard.report_sequence());

  // Work that was cut short must not pass for done.
  if (is_wanted && own.progress().stop_at() != 0 &&
      own.progress().report().client_status() == pb::CLIENT_COMPLETE) {
    auto progress = std::make_shared<pb::LocalProgress>(own.progress());
    progress->mutable_report()->set_client_status(pb::CLIENT_LOST);
    progress->mutable_report()->set_client_description("Stopped after the restored snapshot");
    own.stored_progress = std::move(progress);
  }
}

shared<pb::Job> cut_out_group(const pb::Job& job, const std::string& group) {
  const auto* found = state::find_group(job, group);
  if (found == nullptr) return nullptr;
  auto cut = std::make_shared<pb::Job>(job);
  google::protobuf::RepeatedPtrField<pb::TaskGroup>().Swap(cut->mutable_task_groups());
  *cut->add_task_groups() = *found;
  return cut;
}

bool is_ready(const holdings& held) {
  return std::ranges::all_of(held, [](const auto& one) {
    return one.second.finished || (one.second.adopted && !one.second.disowned);
  });
}

std::set<std::string> needed_disks(const holdings& held) {
  std::set<std::string> needed;
  for (const auto& [id, one] : held) {
    if (!one.takes_disk_from.empty()) needed.insert(one.takes_disk_from);
  }
  return needed;
}

std::vector<std::string> pick_garbage(const holdings& held, const collection_rules& rules) {
  const auto needed = needed_disks(held);
  std::size_t staying = 0;
  std::vector<std::string> picked;
  std::vector<const holdings::value_type*> spare;
  for (const auto& pair : held) {
    const auto& [id, one] = pair;
    if (!one.removing) ++staying;
    if (!one.finished || !one.receipted || one.attended || one.removing) continue;
    if (needed.contains(id)) continue;
    if (one.collected) {
      picked.push_back(id);
    } else {
      spare.push_back(&pair);
    }
  }

  const auto left = staying - picked.size();
  const auto excess = left > rules.max_allocations ? left - rules.max_allocations : 0;
  // One at a time for the disk's sake, which is measured again after each.
  const bool for_disk = rules.disk_is_short && left == held.size();
  if (excess == 0 && !for_disk) return picked;
  std::ranges::stable_sort(spare, {}, [](const auto* one) {
    return std::pair(one->second.keeps_disk, one->second.received_at);
  });
  for (std::size_t place = 0; place < spare.size(); ++place) {
    // A successor may yet come for a sticky disk, however many others run here. So those go
    // last, and only when they are too many by themselves.
    const bool too_many = spare[place]->second.keeps_disk
                              ? spare.size() - place > rules.max_allocations
                              : place < excess;
    if (!too_many && !(for_disk && place == 0)) break;
    picked.push_back(spare[place]->first);
  }
  return picked;
}

void note_arrival(burst& current, instant now) {
  if (now - current.latest_at >= burst_pause) current.began_at = now;
  current.latest_at = now;
}

std::optional<instant> defer_collection(burst& current, instant now) {
  const auto pause_at = current.latest_at + burst_pause;
  if (now >= pause_at || now < current.latest_at) return std::nullopt;
  const auto overdue_at = current.began_at + longest_deferral;
  if (now < overdue_at) return std::min(pause_at, overdue_at);
  current.began_at = now;
  return std::nullopt;
}

abandonment pick_abandoned(const holdings& held, instant silent_since, instant now) {
  abandonment picked;
  for (const auto& [id, one] : held) {
    if (!one.stop_when_silent_for) continue;
    const auto due = silent_since + std::max(*one.stop_when_silent_for, welcome_allowance);
    if (now >= due) {
      picked.due.push_back(id);
    } else {
      bring_forward(picked.next, due);
    }
  }
  return picked;
}

departure plan_departure(const pb::DrainStrategy& strategy, duration max_kill_timeout,
                         instant now) {
  departure leaving{.asked_at = now, .ignores_system_jobs = strategy.ignore_system_jobs()};
  // At its deadline a drain only begins to stop what is left.
  if (const duration deadline(strategy.deadline()); deadline != duration()) {
    leaving.give_up_at =
        now + std::max(deadline, duration()) + max_kill_timeout + welcome_allowance;
  }
  return leaving;
}

void hear_welcome(departure& leaving, const pb::Welcome& heard, instant now) {
  leaving.seen_draining |= heard.draining();
  leaving.undrained_at = heard.draining() ? std::nullopt : std::optional(now);
}

bool may_leave(const departure& leaving, const holdings& held, instant silent_since, instant now) {
  if (leaving.give_up_at && now >= *leaving.give_up_at) return true;
  if (now >= std::max(silent_since, leaving.asked_at) + departure_patience) return true;
  if (!leaving.undrained_at) return false;
  if (!leaving.seen_draining && *leaving.undrained_at < leaving.asked_at + drain_request_time) {
    return false;
  }
  // What still runs after a drain that was seen to end has been left alone on purpose.
  return std::ranges::all_of(held, [&](const auto& pair) {
    const auto& one = pair.second;
    if (one.finished) return one.receipted;
    return !one.stopping &&
           (leaving.seen_draining || (one.runs_everywhere && leaving.ignores_system_jobs));
  });
}

}  // namespace troupe::client::coordinator
