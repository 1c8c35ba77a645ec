// How a job keeps its deployment informed, and writes for it.
#pragma once

#include "actors/job/turn.hpp"

namespace troupe::job {

// Queues an operator's order for the next review, which answers it.
void take(turn& now, steer wanted, runtime::reply<runtime::receipt> reply);

// Starts a review if one is called for and none is out.
void advance_reviews(turn& now);

void take(turn& now, deployment::verdict& given);
void take(turn& now, const review_wanted& event);

}  // namespace troupe::job
