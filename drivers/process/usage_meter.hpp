// Turns a task's running totals into rates.
#pragma once

#include <optional>

#include "drivers/base/watcher.hpp"
#include "drivers/process/processes.hpp"
#include "drivers/views.pb.h"

namespace troupe::drivers {

struct usage_sample {
  tree_usage usage;
  deadline taken;
};

pb::ResourceUsage usage_between(const usage_sample& before, const usage_sample& after, double mhz);

// Nothing is measured while nobody asks, so a rate may first need a second sample.
class usage_meter {
 public:
  // Unset if it must be given another at `ready_at`.
  std::optional<pb::ResourceUsage> take(const tree_usage& totals, double mhz);
  deadline ready_at() const;

 private:
  std::optional<usage_sample> before_;
};

}  // namespace troupe::drivers
