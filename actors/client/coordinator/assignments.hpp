#pragma once

#include <set>
#include <string>

#include "actors/client/ledger.hpp"

namespace troupe::client::coordinator {

// Enters what the servers say into the ledger, and gives the allocations that this changed.
// It is safe to repeat.
std::set<std::string> enter_assignments(ledger& book, const pb::Assignments& heard);

// Sets one of the flags in an allocation's assignment. False if it is not here.
bool raise_flag(ledger& book, const std::string& id, void (pb::LocalAssignment::*set)(bool));

}  // namespace troupe::client::coordinator
