// The state of the whole process: its signals and limits.
#pragma once

namespace troupe::agent {

// Raises the limit on open files, and queues SIGINT and SIGTERM for wait_for_signal().
void prepare_process();

inline constexpr int no_signal = 0;

// Returns the next signal, or no_signal for each call of interrupt_wait().
int wait_for_signal();
// From any thread.
void interrupt_wait();

}  // namespace troupe::agent
