#include "actors/evaluation/slots.hpp"

namespace troupe::evaluation {

bool slot::seat(const state::allocation& member) {
  const auto& placement = *member.placement;
  if (!member.wanted()) {
    const bool newer =
        last == nullptr || last->placement->create_index() < placement.create_index();
    if (placement.role() == pb::ROLE_HOLDER && placement.next_allocation().empty() && newer) {
      last = &member;
    }
    return true;
  }
  if (placement.role() == pb::ROLE_UNREACHABLE) {
    unreachable.push_back(&member);
    return true;
  }
  auto& seat = placement.role() == pb::ROLE_CANARY ? canary : holder;
  if (seat != nullptr) return false;
  seat = &member;
  return true;
}

}  // namespace troupe::evaluation
