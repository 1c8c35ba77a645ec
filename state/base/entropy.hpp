#pragma once

#include <cstdint>
#include <string>

namespace troupe {

// The source of IDs and choices. Decisions are handed one, so that a seed replays them.
class entropy {
 public:
  virtual ~entropy() = default;
  virtual std::uint64_t next() = 0;
  std::string uuid();
};

// Unpredictable, and safe to use from any thread.
entropy& system_entropy();

}  // namespace troupe
