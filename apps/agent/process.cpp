// Signals are caught, and neither blocked nor ignored, because tasks would inherit those.
#include "apps/agent/process.hpp"

#include <absl/synchronization/mutex.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace troupe::agent {
namespace {

constexpr rlim_t expected_descriptors = 16384;

std::array<int, 2> signal_pipe{-1, -1};

void note_signal(int number) {
  const int saved = errno;
  const auto byte = static_cast<char>(number);
  std::ignore = ::write(signal_pipe[1], &byte, 1);
  errno = saved;
}

void catch_signal(int number, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(number, &action, nullptr);
}

}  // namespace

void prepare_process() {
  // Debian builds Abseil to look for deadlocks at each of gRPC's locks, under one lock of its own.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);

  if (::pipe2(signal_pipe.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "pipe");
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) catch_signal(number, note_signal);
  catch_signal(SIGPIPE, [](int) {});

  // Once there are threads, each doubling of the kernel's table of descriptors takes tens of
  // milliseconds. It never shrinks.
  const auto highest = static_cast<int>(std::min(files.rlim_cur, expected_descriptors) - 1);
  ::close(::fcntl(signal_pipe[0], F_DUPFD_CLOEXEC, highest));
}

int wait_for_signal(const std::function<void()>& on_hangup) {
  char number = no_signal;
  while (::read(signal_pipe[0], &number, 1) == 1 && number == SIGHUP) on_hangup();
  return number;
}

void interrupt_wait() { note_signal(no_signal); }

}  // namespace troupe::agent
