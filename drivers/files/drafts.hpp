// An allocation's folders may be made before the allocation is stored, but only under a name that
// lets a starting client remove them. allocation_folder::make takes a draft over.
#pragma once

#include <optional>
#include <string>

#include "drivers/files/folder.hpp"

namespace troupe::drivers {

std::string draft_name(const std::string& id);

// Does nothing if the allocation has its folder. What fails here is tried again in the real one.
void draft_task(const folder& all, const std::string& id, const std::string& task,
                std::optional<owner> given);

result<> remove_drafts(const folder& all);

}  // namespace troupe::drivers
