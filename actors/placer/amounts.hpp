#pragma once

#include <algorithm>
#include <cstdint>

namespace troupe::placer {

// The resources that are counted, not named.
struct amounts {
  std::int64_t cpu = 0;
  std::int64_t memory = 0;
  std::int64_t disk = 0;

  // For numbers from outside: more than any machine has, and too small for a sum to overflow.
  static amounts bounded(std::int64_t cpu, std::int64_t memory, std::int64_t disk) {
    const auto bound = [](std::int64_t value) {
      return std::clamp<std::int64_t>(value, 0, std::int64_t{1} << 40U);
    };
    return {bound(cpu), bound(memory), bound(disk)};
  }

  amounts& operator+=(const amounts& more) { return *this = *this + more; }
  amounts& operator-=(const amounts& less) { return *this = *this - less; }

  friend amounts operator+(const amounts& a, const amounts& b) {
    return {a.cpu + b.cpu, a.memory + b.memory, a.disk + b.disk};
  }
  friend amounts operator-(const amounts& a, const amounts& b) {
    return {a.cpu - b.cpu, a.memory - b.memory, a.disk - b.disk};
  }
  friend bool covers(const amounts& free, const amounts& asked) {
    return free.cpu >= asked.cpu && free.memory >= asked.memory && free.disk >= asked.disk;
  }
  friend amounts most_of(const amounts& a, const amounts& b) {
    return {std::max(a.cpu, b.cpu), std::max(a.memory, b.memory), std::max(a.disk, b.disk)};
  }
};

}  // namespace troupe::placer
