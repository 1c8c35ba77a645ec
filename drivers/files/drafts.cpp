#include "drivers/files/drafts.hpp"

#include "drivers/files/allocation_folder.hpp"

namespace troupe::drivers {

std::string draft_name(const std::string& id) { return ".draft-" + id; }

void draft_task(const folder& all, const std::string& id, const std::string& task,
                std::optional<owner> given) {
  if (all.status(id)) return;
  if (const auto draft = allocation_folder::make(all, draft_name(id))) {
    std::ignore = draft->make_task(task, given);
  }
}

result<> remove_drafts(const folder& all) {
  const auto names = all.names();
  if (!names) return fail(names);
  for (const auto& name : *names) {
    if (!name.starts_with(draft_name(""))) continue;
    if (auto removed = all.remove(name); !removed) return removed;
  }
  return {};
}

}  // namespace troupe::drivers
