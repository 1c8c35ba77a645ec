#pragma once

#include <random>

#include "state/base/entropy.hpp"

namespace troupe {

// Gives the same sequence for the same seed. For one thread only.
class seeded_entropy final : public entropy {
 public:
  explicit seeded_entropy(std::uint64_t seed) : engine_(seed) {}
  std::uint64_t next() override { return engine_(); }

 private:
  std::mt19937_64 engine_;
};

}  // namespace troupe
