#include "actors/client/attendants/stage.hpp"

#include <algorithm>

#include "actors/client/allocation_runner/lifecycle.hpp"

namespace troupe::client {

stage stage_of(const entry& own) {
  const bool all_dead = std::ranges::all_of(own.group().tasks(), [&](const pb::Task& task) {
    return allocation_runner::is_dead(own, task);
  });
  if (all_dead || own.finished()) return stage::release;
  return own.cleared ? stage::serve : stage::hold;
}

stage stage_of(const entry& own, const pb::Task& task, duty kind) {
  const auto& known = own.task(task.name());
  const auto step = known.record().step();
  if (step == pb::STEP_DEAD) return stage::release;
  if (step == pb::STEP_WAITING || (step == pb::STEP_PREPARING && !known.has_folder)) {
    return stage::hold;
  }
  return first_unready(own, task).value_or(kind) < kind ? stage::hold : stage::serve;
}

std::optional<duty> first_unready(const entry& own, const pb::Task& task) {
  const auto& known = own.task(task.name());
  for (const auto kind : duties_for(task)) {
    const auto& given = provision_of(known.provided, kind);
    if (!given.ready || given.run != known.record().run()) return kind;
  }
  return std::nullopt;
}

}  // namespace troupe::client
