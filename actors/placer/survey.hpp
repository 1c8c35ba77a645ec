#pragma once

#include "actors/placer/ledger.hpp"
#include "actors/placer/protocol.hpp"
#include "actors/placer/shortlist.hpp"

namespace troupe::placer {

// Of allocations that together break a distinct constraint, the later ones are the misfits.
findings find_misfits(const survey& asked, ledger& books, shortlist_cache& shortlists);

}  // namespace troupe::placer
