// One screenful of a scope's actors, as a table or a tree.
#pragma once

#include <set>

#include "net/gateway/inspection/selection.hpp"

namespace troupe::gateway::inspection {

struct viewport {
  std::size_t offset = 0;
  std::size_t rows = 0;

  bool as_tree = false;
  // A tree that the criteria narrow shows their matches beneath their ancestors, and ignores these.
  std::set<address> open;
  std::optional<address> around;  // Opens the way to it, and outranks `offset`.
};

pb::ActorView view_of(const scope& actors, const criteria& wanted, viewport port);

}  // namespace troupe::gateway::inspection
