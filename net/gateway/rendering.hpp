// The steps of answering a view, which blocking queries and /v1/watch share.
#pragma once

#include "net/gateway/view.hpp"

namespace troupe::gateway {

view view_of(const call& asked, reader read, const state::snapshot& records);

// With `reusable`, an earlier rendering if it still holds. Refuses as the view does.
reply_cache::entry rendering_of(const call& asked, const view& seen, std::uint64_t store_index,
                                bool reusable);

// Otherwise a wait ends early, and the caller's next request finds a better server.
bool may_wait(const call& asked);

}  // namespace troupe::gateway
