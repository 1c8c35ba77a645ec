#pragma once

#include <cstddef>
#include <cstdint>

namespace troupe::simulation {

struct summary {
  std::size_t digest = 0;
  std::size_t placements = 0;
};

// Mixes operators' actions with faults, then lets the faults stop and checks that the cluster
// converges and that everything can be collected. Throws a violation that names the seed.
summary run(std::uint64_t seed);

}  // namespace troupe::simulation
