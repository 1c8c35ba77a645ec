// The client actor's decisions, which concern all of a node's allocations together.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/client/entry.hpp"

namespace troupe::client::coordinator {

// What those decisions need of one allocation's entry.
struct holding {
  bool finished = false;
  bool stopping = false;
  bool disowned = false;
  bool collected = false;
  bool adopted = false;    // What it says of its tasks has been checked.
  bool receipted = false;  // The servers have its latest report, or have no use for it.
  bool attended = false;   // An attendant has something to undo.
  bool removing = false;
  bool keeps_disk = false;
  bool runs_everywhere = false;
  instant received_at;
  std::string takes_disk_from;
  std::vector<std::string> predecessors;
  std::optional<duration> stop_when_silent_for;
};
using holdings = std::map<std::string, holding>;

holding summarize(const entry& own);

// The stored assignment with what the servers now say, or unset if that is nothing new.
std::optional<pb::LocalAssignment> merge(const pb::LocalAssignment* known, pb::Assignment heard);

// Whether the servers lack something of this unfinished allocation that they once knew, as after a
// restore. `heard` must come from a complete set.
bool is_forgotten(const entry& own, const pb::Assignment& heard);
// Goes back to what they now say, and owes them its report again. A stop cannot be taken back, so
// the allocation is then reported lost, and gets a successor.
void rewind(entry& own, pb::Assignment heard);

// A copy of the job with only that group, or null if it has no such group.
shared<pb::Job> cut_out_group(const pb::Job& job, const std::string& group);

// Whether the node has ended what it must no longer run, and knows how the rest stands.
bool is_ready(const holdings& held);

struct collection_rules {
  std::size_t max_allocations = 0;
  bool disk_is_short = false;
};

// The allocations whose data a successor is still to take.
std::set<std::string> needed_disks(const holdings& held);

// The allocations whose folders should go now.
std::vector<std::string> pick_garbage(const holdings& held, const collection_rules& rules);

// A run of new allocations, with no long pause between them.
struct burst {
  instant began_at;
  instant latest_at;
};

void note_arrival(burst& current, instant now);
// Removal competes with new work for the disk, so it waits for a pause, though not for ever.
// Unset if it need not wait.
std::optional<instant> defer_collection(burst& current, instant now);

struct abandonment {
  std::vector<std::string> due;
  std::optional<instant> next;
};

// Which allocations to stop, if nothing has been heard from the servers since `silent_since`.
abandonment pick_abandoned(const holdings& held, instant silent_since, instant now);

// A drain_on_shutdown that is under way.
struct departure {
  instant asked_at;
  std::optional<instant> give_up_at;
  bool ignores_system_jobs = false;
  bool seen_draining = false;
  std::optional<instant> undrained_at;  // When a welcome last said that no drain is under way.
};

departure plan_departure(const pb::DrainStrategy& strategy, duration max_kill_timeout, instant now);
void hear_welcome(departure& leaving, const pb::Welcome& heard, instant now);
bool may_leave(const departure& leaving, const holdings& held, instant silent_since, instant now);

}  // namespace troupe::client::coordinator
