#pragma once

#include "actors/placer/needs.hpp"
#include "actors/placer/shortlist.hpp"
#include "actors/placer/tally.hpp"

namespace troupe::placer {

// Adds every reason why the node cannot take an allocation to `failure`, in Nomad's words.
void diagnose(pb::PlacementMetrics& failure, const node_account& node, const shortlist& nodes,
              const tally& counts, const needs& wanted);

}  // namespace troupe::placer
