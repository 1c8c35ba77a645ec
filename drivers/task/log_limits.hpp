#pragma once

#include <cstdint>

#include "state/schema/job.pb.h"

namespace troupe::drivers {

struct log_limits {
  std::uint32_t files = 0;  // 0 discards the output.
  std::uint64_t bytes = 0;  // In each.
};

inline log_limits log_limits_of(const pb::LogConfig& logs) {
  const auto or_usual = [](std::int64_t given) {
    return static_cast<std::uint32_t>(given > 0 ? given : 10);
  };
  const bool is_kept = !logs.disabled() && (logs.enabled() || !logs.has_enabled());
  return {.files = is_kept ? or_usual(logs.max_files()) : 0,
          .bytes = std::uint64_t{or_usual(logs.max_file_size())} << 20U};
}

}  // namespace troupe::drivers
