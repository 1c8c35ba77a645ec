#include "actors/client/attendants/staff.hpp"

#include <algorithm>

#include "actors/client/attendants/stage.hpp"
#include "actors/client/task_runner/protocol.hpp"

namespace troupe::client {

void staff::send(duty kind, const std::string& key, errand given) const {
  if (const auto found = directories_.find(kind); found != directories_.end()) {
    found->second->send(key, std::move(given));
  }
}

void staff::nudge_node(duty kind) const { send(kind, "node", {}); }

void staff::nudge_allocation(const entry& own) const {
  auto kinds = duties_for(own.group());
  // An update in place may have taken a duty away, and its attendant must then undo its work.
  for (const auto& [kind, given] : own.provided) {
    if (!given.released && std::ranges::count(kinds, kind) == 0) kinds.push_back(kind);
  }
  for (const auto kind : kinds) {
    if (provision_of(own.provided, kind).released && stage_of(own) == stage::release) continue;
    send(kind, own.placement().id(), {});
  }
}

void staff::nudge_task(const entry& own, const pb::Task& task) const {
  for (const auto kind : duties_for(task)) {
    send(kind, task_runner::key_of(own.placement().id(), task.name()), {});
  }
}

void staff::nudge_those_with_notes(const entry& own) const {
  if (!own.notes) return;
  for (const auto& [key, note] : *own.notes) {
    const auto slash = key.find('/');
    const auto task = key.substr(slash + 1);
    const auto& id = own.placement().id();
    for (const auto& [kind, directory] : directories_) {
      if (name_of(kind) != key.substr(0, slash)) continue;
      directory->send(task.empty() ? id : task_runner::key_of(id, task), {});
    }
  }
}

std::vector<std::shared_ptr<runtime::roster>> staff::rosters() const {
  std::vector<std::shared_ptr<runtime::roster>> all;
  all.reserve(directories_.size());
  for (const auto& [kind, directory] : directories_) all.push_back(directory);
  return all;
}

}  // namespace troupe::client
