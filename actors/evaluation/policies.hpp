// What a group's reschedule and disconnect blocks come to.
#pragma once

#include <cstdint>
#include <optional>

#include "state/base/time.hpp"
#include "state/records.hpp"

namespace troupe::evaluation {

// How long after failing an allocation is replaced. Unset if its slot has used up its attempts.
std::optional<duration> reschedule_delay(const pb::ReschedulePolicy& policy,
                                         const state::allocation& failed);

// Adds this reschedule to the history that `successor` carries for the slot.
void note_reschedule(const pb::ReschedulePolicy& policy, const state::allocation& failed,
                     pb::Placement& successor, instant now);

// As Placement.lost_after has it.
std::int64_t lost_after(const pb::TaskGroup& group);

// How long a client that is cut off goes on running the group; 0 for as long as it can.
std::int64_t stop_on_client_after(const pb::TaskGroup& group);

// Whether an allocation that has reconnected takes its slot back from its replacement.
bool keeps_original(const pb::TaskGroup& group, const state::allocation& original,
                    const state::allocation& replacement);

}  // namespace troupe::evaluation
