// Bounds on what one template may ask for. docs/templates.md states them for users.
#pragma once

#include <fmt/format.h>
#include <cstddef>
#include <stdexcept>

namespace troupe::templating {

inline constexpr std::size_t max_source_bytes = std::size_t{4} << 20U;
inline constexpr std::size_t max_syntax_nodes = 500'000;
inline constexpr std::size_t max_text_bytes = std::size_t{32} << 20U;  // Output, or one string.
inline constexpr int max_depth = 500;  // Of actions, of calls to templates, and of values.

// Work is in bytes of text made or read. A step, or an element of a list, counts as `step_cost`.
inline constexpr std::size_t step_cost = 32;
inline constexpr std::size_t max_work = std::size_t{512} << 20U;

// Thrown within this folder, and never past it. It quotes no value, as any may be a secret.
struct problem : std::runtime_error {
  using runtime_error::runtime_error;
  bool has_place = false;
};

[[noreturn]] void throw_problem(fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> format, const Args&... args) {
  throw_problem(format, fmt::make_format_args(args...));
}

// While one lives, its thread's work is counted. An inner one draws on the outer.
class allowance {
 public:
  allowance();
  allowance(const allowance&) = delete;
  allowance& operator=(const allowance&) = delete;
  ~allowance();
};

// All of these throw past their limit.
void spend(std::size_t count, std::size_t each = step_cost);
void check_text_size(std::size_t count, std::size_t each = 1);

// One level of recursion.
class descent {
 public:
  descent();
  descent(const descent&) = delete;
  descent& operator=(const descent&) = delete;
  ~descent();
};

}  // namespace troupe::templating
