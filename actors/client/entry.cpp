#include "actors/client/entry.hpp"

#include <algorithm>

namespace troupe::client {

const task_entry& entry::task(const std::string& name) const {
  static const task_entry untouched;
  const auto found = tasks.find(name);
  return found != tasks.end() ? found->second : untouched;
}

const std::string& entry::note(const std::string& key) const {
  static const std::string none;
  return notes && notes->contains(key) ? notes->at(key) : none;
}

void entry::set_note(const std::string& key, const std::string& bytes) {
  auto all = notes ? *notes : std::map<std::string, std::string>();
  all.erase(key);
  if (!bytes.empty()) all.emplace(key, bytes);
  notes = all.empty() ? nullptr : std::make_shared<const decltype(all)>(std::move(all));
}

const pb::Task* entry::find_task(const std::string& name) const {
  for (const auto& task : group().tasks()) {
    if (task.name() == name) return &task;
  }
  return nullptr;
}

bool entry::is_adopted() const {
  return finished() || std::ranges::all_of(tasks, [](const auto& task) {
           return task.second.adopted || task.second.record().run() == 0;
         });
}

std::vector<std::string> entry::task_names() const {
  std::vector<std::string> names;
  for (const auto& task : group().tasks()) names.push_back(task.name());
  return names;
}

hook hook_of(const pb::Task& task) {
  const auto& name = task.lifecycle().hook();
  if (name == "prestart") return hook::prestart;
  if (name == "poststart") return hook::poststart;
  if (name == "poststop") return hook::poststop;
  return hook::main;
}

bool is_sidecar(const pb::Task& task) {
  const auto when = hook_of(task);
  return task.lifecycle().sidecar() && (when == hook::prestart || when == hook::poststart);
}

}  // namespace troupe::client
