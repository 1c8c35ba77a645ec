#pragma once

#include <memory>

#include "actors/leader/assignments.hpp"
#include "actors/leader/tree.hpp"

namespace troupe::leader {

// Turns what one client says into messages to its node and allocations. With no tree, it closes
// the link. Whenever something cannot be delivered it does the same, and the client starts over.
std::unique_ptr<session> make_session(tree_ptr actors, std::shared_ptr<assignments> feed,
                                      client_link link);

}  // namespace troupe::leader
