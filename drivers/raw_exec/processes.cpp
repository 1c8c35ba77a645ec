#include "drivers/raw_exec/processes.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <array>
#include <set>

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

// With `own` false, adds only the time of the children that the process has reaped.
void add_usage(tree_usage& total, pid_t pid, bool own) {
  // After the name come the fields of proc(5), from the third on.
  const auto stat = read_process(pid, "stat");
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1));
  if (fields.size() < 15) return;
  const auto seconds = [&](std::size_t field) {
    const auto ticks =
        (own ? leading_number(fields[field - 3]) : 0) + leading_number(fields[field - 1]);
    return static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
  };
  total.user_seconds += seconds(14);
  total.system_seconds += seconds(15);
  if (!own) return;
  const auto status = read_process(pid, "status");
  total.resident_bytes += leading_number(labelled(status, "VmRSS:")) * 1024;
  total.swapped_bytes += leading_number(labelled(status, "VmSwap:")) * 1024;
}

}  // namespace

result<pid_t> spawn_shim(const std::filesystem::path& program, std::string title,
                         const shim_input& input, const descriptor& record,
                         const descriptor& started) {
  // Each is copied above the numbers that the shim expects, so that none overwrites another.
  const auto copy = [](const descriptor& given) {
    return descriptor(fcntl(given.get(), F_DUPFD_CLOEXEC, shim::logs_fd + 1));
  };
  const std::array passed{copy(input.launch_file), copy(record), copy(started),
                          copy(input.logs_folder)};
  for (const auto& one : passed) {
    if (!one) return cannot("start", program.native(), EMFILE);
  }

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int number = shim::launch_fd;
  for (const auto& one : passed) posix_spawn_file_actions_adddup2(&actions, one.get(), number++);
  posix_spawn_file_actions_addclosefrom_np(&actions, number);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
  posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, "/");

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigmask(&attributes, &all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::string name = program.filename();
  const std::array<char*, 3> arguments{name.data(), title.data(), nullptr};
  const std::array<char*, 1> environment{nullptr};
  pid_t pid = 0;
  const int failure = posix_spawn(&pid, program.c_str(), &actions, &attributes, arguments.data(),
                                  environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) return cannot("start", program.native(), failure);
  return pid;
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
    add_usage(total, pid, pid != shim);
    for (const pid_t thread : numbered_entries(fmt::format("/proc/{}/task", pid))) {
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
