// troupe-shim: holds one task's logs and exit status, so that the agent can restart while it runs.
// It allocates nothing and sleeps until the task writes, a child ends or the agent asks.
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <ctime>
#include <optional>

#include "drivers/shim/protocol.hpp"
#include "drivers/shim/rotating_log.hpp"
#include "drivers/shim/task_process.hpp"

namespace troupe::shim {
namespace {

std::int64_t now() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return (time.tv_sec * 1'000'000'000) + time.tv_nsec;
}

bool advance(run_record& record, stage reached) {
  record.reached = reached;
  return pwrite(record_fd, &record, sizeof record, 0) == sizeof record;
}

class task {
 public:
  explicit task(run_record& record) : record_(record) {}

  bool start() {
    const launch given;
    (void)std::snprintf(name_.data(), name_.size(), "%s", given.log_name());
    std::array<int, 2> output{};
    record_.failed_step = start_step::logs;
    for (std::size_t stream = 0; stream < output.size(); ++stream) {
      output[stream] = open_stream(given.header(), stream);
      if (output[stream] < 0) {
        record_.failure = errno;
        return false;
      }
    }
    record_.started_at = now();
    main_ = given.start(output, record_);
    for (const int end : output) close(end);
    return main_ > 0;
  }

  // Returns once the main process has exited.
  void serve(int signals) {
    watched_[2] = {.fd = signals, .events = POLLIN};
    for (;;) {
      if (poll(watched_.data(), watched_.size(), -1) < 0) continue;
      for (std::size_t stream = 0; stream < logs_.size(); ++stream) {
        if (watched_[stream].revents != 0) copy_output(stream);
      }
      if (watched_[2].revents != 0 && take_signal(signals)) return;
    }
  }

  void drain() {
    // Bounded, because a process outside the task may have been handed a pipe.
    constexpr int max_reads = 64;
    for (std::size_t stream = 0; stream < logs_.size(); ++stream) {
      int reads = 0;
      while (reads < max_reads && copy_output(stream)) ++reads;
    }
  }

 private:
  // Gives the end that the task writes to.
  int open_stream(const launch_header& header, std::size_t stream) {
    watched_[stream] = {.fd = -1, .events = POLLIN};
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return -1;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    watched_[stream].fd = ends[0];
    if (header.max_log_files == 0) return ends[1];
    auto& log = logs_[stream].emplace(name_.data(), stream == 0 ? "stdout" : "stderr", header,
                                      header.first_log[stream]);
    return log.open() ? ends[1] : -1;
  }

  bool copy_output(std::size_t stream) {
    // Static, so that only the pages which output reaches ever take memory.
    static std::array<char, 65536> buffer;
    int& source = watched_[stream].fd;
    const auto size = read(source, buffer.data(), buffer.size());
    if (size == 0) {
      close(source);
      source = -1;
    }
    if (size <= 0) return false;
    if (auto& log = logs_[stream]) log->append({buffer.data(), static_cast<std::size_t>(size)});
    return true;
  }

  // True if the main process has exited.
  bool take_signal(int signals) {
    signalfd_siginfo received{};
    if (read(signals, &received, sizeof received) != sizeof received) return false;
    if (received.ssi_signo != SIGCHLD) {
      if (received.ssi_code == SI_QUEUE) kill(main_, received.ssi_int);
      return false;
    }
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (child != main_) continue;
      record_.wait_status = status;
      return true;
    }
    return false;
  }

  run_record& record_;
  std::array<char, NAME_MAX + 1> name_{};
  std::array<std::optional<rotating_log>, 2> logs_;
  std::array<pollfd, 3> watched_{};
  pid_t main_ = -1;
};

int run() {
  run_record record;
  if (pread(record_fd, &record, sizeof record, 0) != sizeof record) {
    (void)std::fputs("troupe-shim is started by `troupe agent`, once for each task.\n", stderr);
    return 2;
  }
  close_range(launch_fd, logs_fd, CLOSE_RANGE_CLOEXEC);
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  // The agent starts it with every signal blocked, so none is missed and only SIGKILL ends it.
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGCHLD);
  sigaddset(&wanted, control_signal());
  const int signals = signalfd(-1, &wanted, SFD_CLOEXEC);

  record.shim_pid = getpid();
  if (signals < 0 || !advance(record, stage::launching)) return 1;
  task running(record);
  if (!running.start()) return advance(record, stage::refused) ? 0 : 1;
  advance(record, stage::running);
  close(started_fd);

  running.serve(signals);
  end_descendants();
  running.drain();
  record.finished_at = now();
  return advance(record, stage::exited) ? 0 : 1;
}

}  // namespace
}  // namespace troupe::shim

int main() { return troupe::shim::run(); }
