#pragma once

#include <algorithm>
#include <cmath>

namespace troupe::placer {

// A number from -1 to 1. Whatever it is made from, it is finite.
class score {
 public:
  score() = default;
  explicit score(double raw) : value_(std::isnan(raw) ? 0 : std::clamp(raw, -1.0, 1.0)) {}

  static score ratio(double part, double whole) { return score(part / whole); }

  double value() const { return value_; }

 private:
  double value_ = 0;
};

}  // namespace troupe::placer
