#include "spec/hcl/budget.hpp"

#include <ctime>

#include "spec/hcl/diagnostics.hpp"
#include "spec/hcl/limits.hpp"

namespace troupe::hcl {
namespace {

constexpr std::size_t work_between_timings = 64 * step_cost;

// Unlike the wall clock, it does not depend on how busy the machine is.
std::chrono::nanoseconds thread_time() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

[[noreturn]] void give_up() {
  throw problem({},
                fmt::format("evaluation takes too much work: the limit is {} steps, {} MiB of text "
                            "or {} seconds of processor time",
                            max_work / step_cost, max_work >> 20U, max_seconds),
                true);
}

}  // namespace

budget::budget() : deadline_(thread_time() + std::chrono::seconds(max_seconds)) {}

void budget::charge(std::size_t work) {
  work_ += work;
  if (work_ > max_work) give_up();
  if (work_ - timed_at_ >= work_between_timings) check_time();
}

void budget::check_time() {
  timed_at_ = work_;
  if (thread_time() > deadline_) give_up();
}

}  // namespace troupe::hcl
