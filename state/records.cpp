#include "state/records.hpp"

#include <fmt/format.h>

namespace troupe::state {

const pb::TaskGroup* find_group(const pb::Job& job, std::string_view name) {
  for (const auto& group : job.task_groups()) {
    if (group.name() == name) return &group;
  }
  return nullptr;
}

std::string name_of(const pb::Placement& placement) {
  return fmt::format("{}.{}[{}]", placement.job_id(), placement.task_group(), placement.index());
}

const pb::HealthVerdict* allocation::verdict() const {
  if (!placement->has_health_watch()) return nullptr;
  for (const auto* given : {&placement->operator_verdict(), &observed().health()}) {
    if (given->watch_id() == placement->health_watch().id()) return given;
  }
  return nullptr;
}

}  // namespace troupe::state
