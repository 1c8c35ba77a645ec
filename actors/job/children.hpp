// How a periodic or parameterized job launches its children and counts them.
#pragma once

#include "actors/job/turn.hpp"

namespace troupe::job {

outcome carry_out(turn& now, dispatch& order);
outcome carry_out(turn& now, force_launch order);

// Launches if an instant of the schedule has come, and sets the timer for the next.
void advance_schedule(turn& now);

void note_child(turn& now, const pb::JobHead& head, bool erased);
void update_child_counts(turn& now);

}  // namespace troupe::job
