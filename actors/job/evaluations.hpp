// How a job runs its evaluations and commits their plans.
#pragma once

#include "actors/job/turn.hpp"

namespace troupe::job {

outcome carry_out(turn& now, const evaluate& order);
outcome carry_out(turn& now, const stop_allocation& order);

// Starts an evaluation if one is called for and none is running.
void advance_evaluations(turn& now);

void take(turn& now, evaluation::plan& made);
void take(turn& now, const grants_expired& event);
void take(turn& now, const evaluation_waiting& event);
void take(turn& now, admission& given);
void take(turn& now, room_changed event);
void take(turn& now, plan& asked);

// Whether a change in what is observed of an allocation calls for an evaluation, and why.
const char* cause_for(const turn& now, const state::allocation& member, const pb::Observation& was);

}  // namespace troupe::job
