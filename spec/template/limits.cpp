#include "spec/template/limits.hpp"

namespace troupe::templating {
namespace {

// Kept by thread, so that whatever makes a value is counted without being handed a meter.
thread_local int allowances = 0;
thread_local std::size_t work_left = 0;
thread_local int depth = 0;

}  // namespace

void throw_problem(fmt::string_view format, fmt::format_args args) {
  throw problem(fmt::vformat(format, args));
}

allowance::allowance() {
  if (allowances++ == 0) work_left = max_work;
}

allowance::~allowance() { --allowances; }

void spend(std::size_t count, std::size_t each) {
  if (allowances == 0) return;
  std::size_t cost = 0;
  if (__builtin_mul_overflow(count, each, &cost) || cost > work_left) {
    reject("it takes more than the limit of {} steps", max_work / step_cost);
  }
  work_left -= cost;
}

void check_text_size(std::size_t count, std::size_t each) {
  if (each != 0 && count > max_text_bytes / each) {
    reject("it makes more text than the limit of {} MiB", max_text_bytes >> 20U);
  }
}

descent::descent() {
  if (depth >= max_depth) reject("it is nested deeper than the limit of {}", max_depth);
  ++depth;
}

descent::~descent() { --depth; }

}  // namespace troupe::templating
