#include "drivers/shim/surroundings.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/sched.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <cerrno>
#include <cstring>

#include "drivers/base/descriptor.hpp"

namespace troupe::shim {
namespace {

bool open_into(int& opened, const char* path, int flags) {
  opened = open(path, flags | O_CLOEXEC);
  return opened >= 0;
}

bool leave_namespaces(int kinds) {
  if (unshare(kinds) != 0) return false;
  // So that nothing which is mounted from here on reaches the host.
  return (kinds & CLONE_NEWNS) == 0 ||
         mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0;
}

bool holds(std::uint64_t set, unsigned capability) { return ((set >> capability) & 1U) != 0; }

}  // namespace

bool surroundings::take(const step& next) {
  switch (next.kind) {
    case action::join_network: {
      const drivers::descriptor network(open(next.source, O_RDONLY | O_CLOEXEC));
      return network && setns(network.get(), CLONE_NEWNET) == 0;
    }
    case action::join_task:
      // The rest is for the process alone, as the shim needs its own /proc to find its children.
      joined_ = static_cast<int>(next.number);
      return (joined_ & CLONE_NEWPID) == 0 || setns(task_fd, CLONE_NEWPID) == 0;
    case action::unshare:
      return leave_namespaces(static_cast<int>(next.number));
    case action::name_host:
      return sethostname(next.text, std::strlen(next.text)) == 0;
    case action::join_cgroup:
      errno = E2BIG;
      return cgroups_ < task_lists_.size() &&
             open_into(task_lists_[cgroups_++], next.source, O_WRONLY);
    case action::start_in:
      return open_into(cgroup_folder_, next.source, O_RDONLY | O_DIRECTORY);
    case action::count_kills:
      return open_into(kill_counter_, next.source, O_RDONLY);
    case action::confine:
      capabilities_ = next.number;
      return true;
    case action::take_terminal:
      terminal_ = true;
      return true;
    default:
      return root_.take(next);
  }
}

// Moving a whole process into a cgroup waits many milliseconds for a lock on all of them. Being
// born there does not, and nor does a thread that moves itself, as in `enter`.
pid_t surroundings::make_process() const {
  if (cgroup_folder_ < 0) return fork();
  clone_args wanted{};
  wanted.flags = CLONE_INTO_CGROUP;
  wanted.exit_signal = SIGCHLD;
  wanted.cgroup = static_cast<std::uint64_t>(cgroup_folder_);
  return static_cast<pid_t>(syscall(SYS_clone3, &wanted, sizeof wanted));
}

bool surroundings::enter() const {
  for (std::size_t index = 0; index < cgroups_; ++index) {
    if (write(task_lists_[index], "0", 1) != 1) return false;
  }
  const int others = joined_ & ~CLONE_NEWPID;
  if (others != 0 && setns(task_fd, others) != 0) return false;
  if (terminal_ ? setsid() < 0 || ioctl(STDIN_FILENO, TIOCSCTTY, 0) != 0 : setpgid(0, 0) != 0) {
    return false;
  }
  if (!capabilities_) return true;
  for (unsigned each = 0; prctl(PR_CAPBSET_READ, each) >= 0; ++each) {
    if (!holds(*capabilities_, each) && prctl(PR_CAPBSET_DROP, each) != 0) return false;
  }
  return prctl(PR_SET_KEEPCAPS, 1) == 0;
}

bool surroundings::give_up_privileges() const {
  if (!capabilities_) return true;
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, 2> halves{};
  if (syscall(SYS_capget, &header, halves.data()) != 0) return false;
  const auto kept =
      *capabilities_ & (halves[0].permitted | (std::uint64_t{halves[1].permitted} << 32U));
  for (unsigned half = 0; half < halves.size(); ++half) {
    const auto bits = static_cast<std::uint32_t>(kept >> (32 * half));
    halves[half] = {.effective = bits, .permitted = bits, .inheritable = bits};
  }
  if (syscall(SYS_capset, &header, halves.data()) != 0) return false;
  // Only ambient ones outlast execve(2) for a user who is not root.
  for (unsigned each = 0; each < 64; ++each) {
    if (holds(kept, each) && prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, each, 0, 0) != 0) {
      return false;
    }
  }
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

bool surroundings::ran_out_of_memory() const {
  std::array<char, 256> text{};
  return kill_counter_ >= 0 && pread(kill_counter_, text.data(), text.size() - 1, 0) > 0 &&
         std::strstr(text.data(), "\noom_kill ") != nullptr &&
         std::strstr(text.data(), "\noom_kill 0") == nullptr;
}

}  // namespace troupe::shim
