#include "drivers/shim/task_process.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cerrno>
#include <cstring>
#include <string_view>

namespace troupe::shim {
namespace {

constexpr std::size_t leading_strings = 3;

struct start_failure {
  start_step step = start_step::fork;
  int number = 0;
};

// The number of children that could be signalled. A child's pid is safe to use until it is reaped.
int kill_children() {
  const int list = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
  std::array<char, 512> text{};
  int killed = 0;
  pid_t child = 0;
  for (ssize_t size = 0; (size = read(list, text.data(), text.size())) > 0;) {
    for (const char digit : std::string_view(text.data(), static_cast<std::size_t>(size))) {
      if (digit != ' ') {
        child = (child * 10) + (digit - '0');
        continue;
      }
      if (child > 0 && kill(child, SIGKILL) == 0) ++killed;
      child = 0;
    }
  }
  close(list);
  return killed;
}

}  // namespace

launch::launch() {
  struct stat status{};
  if (fstat(launch_fd, &status) != 0) _exit(2);
  size_ = static_cast<std::size_t>(status.st_size);
  bytes_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, launch_fd, 0);
  if (bytes_ == MAP_FAILED) _exit(2);
  close(launch_fd);

  const std::size_t arguments_end = leading_strings + header().arguments;
  const std::size_t count = arguments_end + 1 + header().variables;
  strings_size_ = (count + 1) * sizeof(char*);
  void* table =
      mmap(nullptr, strings_size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (table == MAP_FAILED) _exit(2);
  strings_ = static_cast<char**>(table);
  char* next =
      static_cast<char*>(bytes_) + sizeof(launch_header) + (header().groups * sizeof(gid_t));
  for (std::size_t place = 0; place < count; ++place) {
    if (place == arguments_end) continue;
    strings_[place] = next;
    next += std::strlen(next) + 1;
  }
}

launch::~launch() {
  munmap(static_cast<void*>(strings_), strings_size_);
  munmap(bytes_, size_);
}

const gid_t* launch::groups() const {
  return static_cast<const gid_t*>(static_cast<const void*>(&header() + 1));
}

// Returns only on failure.
start_step launch::become_task(std::array<int, 2> output, std::uint64_t mark, pid_t shim) const {
  rlimit limit{};
  getrlimit(mark_limit, &limit);
  limit.rlim_cur = mark;
  setrlimit(mark_limit, &limit);
  setpgid(0, 0);
  dup2(output[0], STDOUT_FILENO);
  dup2(output[1], STDERR_FILENO);

  if (const auto& wanted = header(); wanted.change_user != 0) {
    // Opening /dev/stdout again takes the right to the pipe itself.
    const bool changed = fchown(STDOUT_FILENO, wanted.user, wanted.group) == 0 &&
                         fchown(STDERR_FILENO, wanted.user, wanted.group) == 0 &&
                         setgroups(wanted.groups, groups()) == 0 && setgid(wanted.group) == 0 &&
                         setuid(wanted.user) == 0;
    if (!changed) return start_step::user;
  }
  // A change of user clears this, so it comes after.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != shim) _exit(1);
  if (chdir(strings_[1]) != 0) return start_step::folder;

  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  char** arguments = strings_ + leading_strings;
  execve(strings_[0], arguments, arguments + header().arguments + 1);
  return start_step::program;
}

pid_t launch::start(std::array<int, 2> output, run_record& record) const {
  std::array<int, 2> report{-1, -1};
  const pid_t child = pipe2(report.data(), O_CLOEXEC) == 0 ? fork() : -1;
  start_failure failure{.step = start_step::fork, .number = errno};
  if (child == 0) {
    failure.step = become_task(output, record.mark, record.shim_pid);
    failure.number = errno;
    _exit(write(report[1], &failure, sizeof failure) > 0 ? 1 : 2);
  }
  close(report[1]);
  const bool started = child > 0 && read(report[0], &failure, sizeof failure) == 0;
  close(report[0]);
  if (started) return child;
  if (child > 0) waitpid(child, nullptr, 0);
  record.failed_step = failure.step;
  record.failure = failure.number;
  return -1;
}

void end_descendants() {
  for (;;) {
    pid_t reaped = 0;
    do {
      reaped = waitpid(-1, nullptr, WNOHANG);
    } while (reaped > 0);
    // What runs as another user, through sudo for instance, is beyond a shim that is not root.
    if (reaped < 0 || kill_children() == 0) return;
    waitpid(-1, nullptr, 0);
  }
}

}  // namespace troupe::shim
