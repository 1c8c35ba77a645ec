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
#include <cstdlib>
#include <ctime>
#include <optional>
#include <tuple>

#include "drivers/base/descriptor.hpp"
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

  bool start(start_failure& failure) {
    const launch given;
    (void)std::snprintf(name_.data(), name_.size(), "%s", given.log_name());
    std::array<int, 2> output{};
    for (std::size_t stream = 0; stream < output.size(); ++stream) {
      output[stream] = open_stream(given.header(), stream);
      if (output[stream] < 0) {
        failure = {.step = start_step::logs, .number = errno};
        return false;
      }
    }
    record_.started_at = now();
    main_ = given.start(around_, output, record_.mark, failure);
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
    if (!reap(main_, record_.wait_status)) return false;
    if (record_.wait_status != 0 && around_.ran_out_of_memory()) record_.failure = ENOMEM;
    return true;
  }

  run_record& record_;
  surroundings around_;
  std::array<char, NAME_MAX + 1> name_{};
  std::array<std::optional<rotating_log>, 2> logs_;
  std::array<pollfd, 3> watched_{};
  pid_t main_ = -1;
};

// Nomad's systemd unit shields the agent from the OOM killer. A task that inherited that would hang
// at its memory limit.
void drop_oom_shield() {
  const drivers::descriptor score(open("/proc/self/oom_score_adj", O_RDWR | O_CLOEXEC));
  if (char sign = 0; read(score.get(), &sign, 1) == 1 && sign == '-') {
    std::ignore = write(score.get(), "0", 1);
  }
}

// The agent starts a shim with every signal blocked, so none is missed and only SIGKILL ends it.
int become_parent() {
  close_range(launch_fd, logs_fd, CLOSE_RANGE_CLOEXEC);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  drop_oom_shield();
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGCHLD);
  sigaddset(&wanted, control_signal());
  return signalfd(-1, &wanted, SFD_CLOEXEC);
}

// As the agent numbers it, which getpid(2) does not in a PID namespace.
pid_t outer_pid() {
  std::array<char, 16> text{};
  if (getpid() != 1 || readlink("/proc/self", text.data(), text.size() - 1) < 0) return getpid();
  return static_cast<pid_t>(std::strtol(text.data(), nullptr, 10));
}

int report(const start_failure& failure) {
  return write(started_fd, &failure, sizeof failure) > 0 ? 0 : 1;
}

int run_task() {
  run_record record;
  if (pread(record_fd, &record, sizeof record, 0) != sizeof record) {
    (void)std::fputs("troupe-shim is started by `troupe agent`, once for each task.\n", stderr);
    return 2;
  }
  const int signals = become_parent();
  record.shim_pid = outer_pid();
  if (signals < 0 || !advance(record, stage::launching)) return 1;
  task running(record);
  if (start_failure failure; !running.start(failure)) {
    record.failed_step = failure.step;
    record.failure = failure.number;
    return advance(record, stage::refused) ? report(failure) : 1;
  }
  advance(record, stage::running);
  close(started_fd);

  running.serve(signals);
  end_descendants();
  running.drain();
  record.finished_at = now();
  return advance(record, stage::exited) ? 0 : 1;
}

int run_command() {
  const int signals = become_parent();
  surroundings around;
  start_failure failure;
  const pid_t main = launch().start(around, {STDOUT_FILENO, STDERR_FILENO}, 0, failure);
  if (main < 0) return report(failure);
  for (const int done : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, started_fd}) close(done);

  std::array<pollfd, 3> watched{{{.fd = signals, .events = POLLIN},
                                 {.fd = task_fd, .events = POLLIN},
                                 {.fd = lifeline_fd, .events = POLLIN}}};
  int status = SIGKILL;
  while (watched[1].revents == 0 && watched[2].revents == 0) {
    signalfd_siginfo received{};
    if (poll(watched.data(), watched.size(), -1) > 0 && watched[0].revents != 0 &&
        read(signals, &received, sizeof received) > 0 && reap(main, status)) {
      break;
    }
  }
  // In a task's PID namespace, orphans go to the task's shim and not to this one.
  kill(-main, SIGKILL);
  end_descendants();
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace
}  // namespace troupe::shim

int main(int count, char** /*words*/) {
  return count > 2 ? troupe::shim::run_command() : troupe::shim::run_task();
}
