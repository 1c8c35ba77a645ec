#include "drivers/process/processes.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <algorithm>
#include <set>
#include <thread>

#include "drivers/base/argv.hpp"
#include "drivers/base/kernel_text.hpp"
#include "drivers/base/system_error.hpp"
#include "drivers/files/folder.hpp"
#include "drivers/shim/protocol.hpp"

namespace troupe::drivers {
namespace {

std::string read_process(pid_t pid, std::string_view file) {
  return read_text(fmt::format("/proc/{}/{}", pid, file));
}

// The entries of a folder in /proc that are process or thread IDs.
std::vector<pid_t> numbered_entries(const std::string& path) {
  std::vector<pid_t> numbers;
  const auto listed = folder::open(path);
  if (!listed) return numbers;
  for (const auto& name : listed->names().value_or(std::vector<std::string>())) {
    if (const auto number = leading_number(name)) numbers.push_back(static_cast<pid_t>(number));
  }
  return numbers;
}

bool carries(pid_t pid, std::uint64_t mark) {
  return leading_number(labelled(read_process(pid, "limits"), "Max file locks")) == mark;
}

bool has_exited(const descriptor& process) {
  pollfd watched{.fd = process.get(), .events = POLLIN};
  return poll(&watched, 1, 0) > 0;
}

// With `own` false, adds only the time of the children that the process has reaped. Gives the
// number of its threads.
std::uint64_t add_usage(tree_usage& total, pid_t pid, bool own) {
  // After the name come the fields of proc(5), from the third on.
  const auto stat = read_process(pid, "stat");
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1));
  if (fields.size() < 18) return 0;
  const auto seconds = [&](std::size_t field) {
    const auto ticks =
        (own ? leading_number(fields[field - 3]) : 0) + leading_number(fields[field - 1]);
    return static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
  };
  total.user_seconds += seconds(14);
  total.system_seconds += seconds(15);
  if (own) {
    const auto status = read_process(pid, "status");
    total.resident_bytes += leading_number(labelled(status, "VmRSS:")) * 1024;
    total.swapped_bytes += leading_number(labelled(status, "VmSwap:")) * 1024;
  }
  return leading_number(fields[20 - 3]);
}

result<pid_t> spawn_here(const std::filesystem::path& program, shim_start& how) {
  const descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  // Each is copied above the numbers that the shim expects, so that none overwrites another.
  std::vector<descriptor> passed;
  const auto pass = [&](int given) {
    return passed.emplace_back(fcntl(given, F_DUPFD_CLOEXEC, shim::logs_fd + 1)).get() >= 0;
  };
  const std::array<int, 3> silent{nothing.get(), nothing.get(), nothing.get()};
  if (!std::ranges::all_of(how.streams.value_or(silent), pass) ||
      !std::ranges::all_of(how.passed, pass)) {
    return cannot("start", program.native(), EMFILE);
  }

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int number = STDIN_FILENO;
  for (const auto& one : passed) posix_spawn_file_actions_adddup2(&actions, one.get(), number++);
  posix_spawn_file_actions_addclosefrom_np(&actions, number);
  posix_spawn_file_actions_addchdir_np(&actions, "/");

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigmask(&attributes, &all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  how.arguments.insert(how.arguments.begin(), program.filename().native());
  const auto arguments = pointers_to(how.arguments);
  const std::array<char*, 1> environment{nullptr};
  pid_t pid = 0;
  const int failure = posix_spawn(&pid, program.c_str(), &actions, &attributes, arguments.data(),
                                  environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) return cannot("start", program.native(), failure);
  return pid;
}

}  // namespace

result<pipe_ends> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return cannot("make", "pipe");
  return pipe_ends{.reading = descriptor(ends[0]), .writing = descriptor(ends[1])};
}

result<pid_t> spawn_shim(const std::filesystem::path& program, shim_start how) {
  if (!how.own_pids) return spawn_here(program, how);
  // All later children of the thread would be in that namespace, so the thread is used only once.
  result<pid_t> outcome;
  std::thread([&] {
    outcome = unshare(CLONE_NEWPID) == 0 ? spawn_here(program, how)
                                         : result<pid_t>(cannot("make", "PID namespace"));
  }).join();
  return outcome;
}

descriptor open_process(pid_t pid) {
  return descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

bool send_signal(const descriptor& process, int number, int value) {
  siginfo_t details{};
  details.si_signo = number;
  details.si_code = SI_QUEUE;
  details.si_value.sival_int = value;
  return syscall(SYS_pidfd_send_signal, process.get(), number, &details, 0) == 0 || errno == ESRCH;
}

bool shares_network(pid_t pid) {
  std::error_code ignored;
  return std::filesystem::equivalent("/proc/self/ns/net", fmt::format("/proc/{}/ns/net", pid),
                                     ignored);
}

int kill_marked(std::uint64_t mark) {
  int killed = 0;
  for (const pid_t pid : numbered_entries("/proc")) {
    if (!carries(pid, mark)) continue;
    // Asked again once the handle is held, in case the pid has changed hands.
    const auto process = open_process(pid);
    if (process && carries(pid, mark) && !has_exited(process) && send_signal(process, SIGKILL)) {
      ++killed;
    }
  }
  return killed;
}

tree_usage measure_descendants(pid_t shim) {
  tree_usage total;
  std::set<pid_t> seen{shim};
  std::vector<pid_t> left{shim};
  while (!left.empty()) {
    const pid_t pid = left.back();
    left.pop_back();
    const auto threads = add_usage(total, pid, pid != shim) == 1
                             ? std::vector{pid}
                             : numbered_entries(fmt::format("/proc/{}/task", pid));
    for (const pid_t thread : threads) {
      const auto children = read_process(pid, fmt::format("task/{}/children", thread));
      for (const auto word : split(children)) {
        const auto child = static_cast<pid_t>(leading_number(word));
        if (seen.insert(child).second) left.push_back(child);
      }
    }
  }
  return total;
}

}  // namespace troupe::drivers
