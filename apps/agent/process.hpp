// The state of the whole process: its signals and limits.
#pragma once

#include <functional>

namespace troupe::agent {

// Raises the limit on open files, and queues SIGINT, SIGTERM and SIGHUP for wait_for_signal().
void prepare_process();

inline constexpr int no_signal = 0;

// Returns the next signal, or no_signal for each call of interrupt_wait(). A SIGHUP only calls
// `on_hangup`.
int wait_for_signal(const std::function<void()>& on_hangup = [] {});
// From any thread.
void interrupt_wait();

}  // namespace troupe::agent
