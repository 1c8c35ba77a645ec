// What tests of several journals do to them, in virtual time.
#pragma once

#include "state/store/writes.hpp"
#include "tests/state/replicas.hpp"

namespace troupe::state::testing {

inline change pool(const std::string& name, std::string description = "") {
  pb::NodePool value;
  value.set_name(name);
  value.set_description(std::move(description));
  change made;
  made.put(std::move(value));
  return made;
}

// Gives the chunks, and then `ending`.
inline image_source source_of(std::vector<std::string> chunks,
                              result<std::string> ending = std::string()) {
  return [chunks = std::move(chunks), ending = std::move(ending), next = std::size_t{0}]() mutable {
    return next < chunks.size() ? chunks[next++] : ending;
  };
}

inline std::string chunk_of(change made, std::uint64_t index = 2) {
  made.stamp(index);
  return encode_writes({&made, 1});
}

struct quorum : replicas {
  explicit quorum(std::uint64_t seed = 1) : replicas(seed, instant(std::chrono::hours(1))) {}

  void settle() {
    for (int steps = 0; step(); ++steps) {
      if (steps > 100'000) throw std::runtime_error("the journals never come to rest");
    }
  }

  void run_for(duration time, duration stride = std::chrono::milliseconds(20)) {
    settle();
    for (const instant end = now + time; now < end; settle()) now += stride;
  }

  static bool has(const server& which, std::string_view name) {
    return which.records->read().find_by_id<pb::NodePool>(name) != nullptr;
  }
};

}  // namespace troupe::state::testing
