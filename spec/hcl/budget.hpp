#pragma once

#include <chrono>
#include <cstddef>

namespace troupe::hcl {

// The work that one reading may do, on one thread. Past it, these throw a fatal `problem`.
//
// Counting gives the same answer on every machine. Processor time is the backstop for what cannot
// be counted, such as how far a regular expression looks ahead.
class budget {
 public:
  budget();

  // In the units of limits.hpp. Also checks the time now and then.
  void charge(std::size_t work);
  // For use where nothing may be thrown. The next charge() takes it into account.
  void owe(std::size_t work) { work_ += work; }
  void check_time();

 private:
  std::chrono::nanoseconds deadline_;
  std::size_t work_ = 0;
  std::size_t timed_at_ = 0;
};

}  // namespace troupe::hcl
