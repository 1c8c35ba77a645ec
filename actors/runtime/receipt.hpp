#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "actors/runtime/reply.hpp"

namespace troupe::runtime {

// The answer to a command that succeeded. Commands fill what applies to them.
struct receipt {
  std::uint64_t index = 0;
  std::uint64_t job_modify_index = 0;
  std::string eval_id;
  std::string child_id;
  std::optional<std::uint64_t> reverted_to;
};

}  // namespace troupe::runtime
