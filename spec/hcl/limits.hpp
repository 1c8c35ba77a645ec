// Bounds on what one file may ask of the reader. docs/jobs.md states them for users.
#pragma once

#include <cstddef>

namespace troupe::hcl {

inline constexpr int max_nesting = 200;  // Of blocks and expressions in the text, and of values.
inline constexpr int max_evaluation_depth = 1000;  // Locals that refer to locals add up.
inline constexpr int max_stored_nesting = 20;      // Of free-form values, which JSON must carry.
inline constexpr std::size_t max_syntax_nodes = 1'000'000;

// Sizes and work are in bytes of text made or read. An element or a step counts as `step_cost`.
inline constexpr std::size_t step_cost = 64;
inline constexpr std::size_t max_value_size = std::size_t{32} << 20U;
inline constexpr std::size_t max_work = std::size_t{256} << 20U;
inline constexpr int max_seconds = 5;  // Of processor time.

}  // namespace troupe::hcl
