#include "drivers/shim/task_process.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace troupe::shim {
namespace {

constexpr std::size_t leading_strings = 3;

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
  const std::size_t variables_end = arguments_end + 1 + header().variables;
  const std::size_t count = variables_end + 1 + (std::size_t{header().steps} * strings_in_step);
  strings_size_ = count * sizeof(char*);
  void* table =
      mmap(nullptr, strings_size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (table == MAP_FAILED) _exit(2);
  strings_ = static_cast<char**>(table);
  char* next =
      static_cast<char*>(bytes_) + sizeof(launch_header) + (header().groups * sizeof(gid_t));
  for (std::size_t place = 0; place < count; ++place) {
    if (place == arguments_end || place == variables_end) continue;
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

char** launch::environment() const { return strings_ + leading_strings + header().arguments + 1; }

step launch::step_at(std::uint32_t index) const {
  char** parts = environment() + header().variables + 1 + (std::size_t{index} * strings_in_step);
  return {.kind = static_cast<action>(std::strtoul(parts[0], nullptr, 10)),
          .number = std::strtoull(parts[1], nullptr, 10),
          .source = parts[2],
          .target = parts[3],
          .text = parts[4]};
}

bool launch::become_user() const {
  const auto& wanted = header();
  if (wanted.change_user == 0) return true;
  // Opening /dev/stdout again takes the right to the pipe itself.
  struct stat input{};
  const bool piped = fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode);
  for (int stream = piped ? STDIN_FILENO : STDOUT_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fchown(stream, wanted.user, wanted.group) != 0) return false;
  }
  return setgroups(wanted.groups, groups()) == 0 && setgid(wanted.group) == 0 &&
         setuid(wanted.user) == 0;
}

// Returns only on failure.
start_step launch::become_task(const surroundings& around, pid_t shim, int& report) const {
  if (!around.enter()) return start_step::join;
  // Closed now and not by the exec, or a path through /proc/self/fd could lead out of a new root.
  constexpr int first_other = STDERR_FILENO + 1;
  if (report != first_other) report = dup3(report, first_other, O_CLOEXEC);
  close_range(first_other + 1, ~0U, 0);

  if (!become_user() || !around.give_up_privileges()) return start_step::user;
  // A change of user clears this, so it comes after.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // It is 0 for a command in a task's PID namespace.
  if (const pid_t parent = getppid(); parent != shim && parent != 0) _exit(1);
  if (chdir(strings_[1]) != 0) return start_step::folder;

  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  char** arguments = strings_ + leading_strings;
  environ = environment();
  if (std::strchr(strings_[0], '/') == nullptr) {
    execvp(strings_[0], arguments);
  } else {
    execv(strings_[0], arguments);
  }
  return start_step::program;
}

pid_t launch::start(surroundings& around, std::array<int, 2> output, std::uint64_t mark,
                    start_failure& failure) const {
  for (std::uint32_t index = 0; index < header().steps; ++index) {
    if (around.take(step_at(index))) continue;
    failure = {.step = start_step::steps, .number = errno, .index = index};
    return -1;
  }
  const pid_t shim = getpid();
  std::array<int, 2> report{-1, -1};
  const pid_t child = pipe2(report.data(), O_CLOEXEC) == 0 ? around.make_process() : -1;
  failure = {.step = start_step::fork, .number = errno};
  if (child == 0) {
    if (rlimit limit{}; mark != 0 && getrlimit(mark_limit, &limit) == 0) {
      limit.rlim_cur = mark;
      setrlimit(mark_limit, &limit);
    }
    dup2(output[0], STDOUT_FILENO);
    dup2(output[1], STDERR_FILENO);
    failure.step = become_task(around, shim, report[1]);
    failure.number = errno;
    _exit(write(report[1], &failure, sizeof failure) > 0 ? 1 : 2);
  }
  close(report[1]);
  const bool started = child > 0 && read(report[0], &failure, sizeof failure) == 0;
  close(report[0]);
  if (started) return child;
  if (child > 0) waitpid(child, nullptr, 0);
  return -1;
}

bool reap(pid_t main, int& status) {
  int found = 0;
  for (pid_t child = 0; (child = waitpid(-1, &found, WNOHANG)) > 0;) {
    if (child != main) continue;
    status = found;
    return true;
  }
  return false;
}

void end_descendants() {
  // The first process of a PID namespace reaches the commands that have joined it, too.
  if (getpid() == 1) kill(-1, SIGKILL);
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
