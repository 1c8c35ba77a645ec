// An allocation writes what is observed of it.
//
//   pending -> running -> complete | failed
//      |  \      | ^
//      |   +-> unknown
//      v         v
//         lost
#pragma once

#include <optional>

#include "actors/allocation/protocol.hpp"
#include "actors/runtime/decision.hpp"

namespace troupe::allocation {

struct allocation {
  state::allocation records;    // The placement is null for an allocation that does not exist.
  std::optional<notice> heard;  // Unset until its node has had something to say.
};

runtime::step decide(allocation& self, message event, instant now);

// Lets go of its own copies of the records that the news also holds, which halves their memory.
void share_records(allocation& self, const runtime::news& known);

// Makes true what should be true now: after loading, and when the timer fires.
runtime::step settle(allocation& self, instant now);

}  // namespace troupe::allocation
