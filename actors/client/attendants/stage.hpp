// What is asked of attendants, and what they have made of it, as the ledger has it.
#pragma once

#include "actors/client/attendants/attendant.hpp"

namespace troupe::client {

// For the allocation's own attendants.
stage stage_of(const entry& own);
stage stage_of(const entry& own, const pb::Task& task, duty kind);

// The first of a task's duties that is not ready for its current run.
std::optional<duty> first_unready(const entry& own, const pb::Task& task);

}  // namespace troupe::client
