// What must be true of a cluster some time after the last fault.
#pragma once

#include "tests/simulation/cluster.hpp"

namespace troupe::simulation {

template <class Record>
std::vector<state::shared<Record>> all(const cluster& world) {
  std::vector<state::shared<Record>> found;
  world.read().scan<Record>({}, [&](const auto& row) {
    found.push_back(row.parse());
    return true;
  });
  return found;
}

// The records agree with what the nodes run, every job has what it wants or a reason why not, and
// nothing waits that an evaluation would set going.
void check_converged(cluster& world);

// Stops every job, and checks that all its records and actors go by themselves.
void check_collectable(cluster& world);

}  // namespace troupe::simulation
