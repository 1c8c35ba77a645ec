// The invariants of docs/guarantees.md that can be read from the records.
#pragma once

#include <string>
#include <vector>

#include "state/store/snapshot.hpp"

namespace troupe::state {

struct violation {
  int number = 0;
  std::string record;   // Such as "job default/web" or "node 4f1c...".
  std::string message;  // Whole in itself: it names the records at fault.
};

// Some invariants hold only once the mailboxes are empty and their changes applied.
enum class settled { no, yes };

std::vector<violation> verify(const snapshot& records, settled mailboxes);

}  // namespace troupe::state
