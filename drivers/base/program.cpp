#include "drivers/base/program.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <array>
#include <climits>
#include <csignal>
#include <filesystem>

#include "drivers/base/argv.hpp"
#include "drivers/base/kernel_text.hpp"
#include "drivers/base/system_error.hpp"
#include "drivers/files/folder.hpp"
#include "spec/text/duration.hpp"

namespace troupe::drivers {
namespace {

constexpr std::size_t max_output = std::size_t{1} << 20U;
constexpr int not_started = 127;

result<std::string> find_program(const program_call& call) {
  const auto& name = call.words.at(0);
  std::vector<std::string> places{name};
  if (const auto path = call.environment.find("PATH");
      name.find('/') == std::string::npos && path != call.environment.end()) {
    places.clear();
    for (const auto& folder : split(path->second, ":")) {
      places.push_back(fmt::format("{}/{}", folder, name));
    }
  }
  for (const auto& place : places) {
    if (access(place.c_str(), X_OK) == 0) return place;
  }
  return cannot("run", name);
}

// posix_spawn cannot tie a child's life to its parent's.
[[gnu::noinline]] pid_t spawn(const char* program, char* const* words, char* const* environment,
                              const std::array<descriptor, 3>& streams) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t parent = getpid();
  const pid_t child = vfork();
  if (child == 0) {
    for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
    sigemptyset(&all);
    sigprocmask(SIG_SETMASK, &all, nullptr);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    for (int number = 0; number < 3; ++number) dup2(streams[number].get(), number);
    close_range(3, ~0U, 0);
    if (getppid() == parent) execve(program, words, environment);
    _exit(not_started);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return child;
}

std::string contents_of(const descriptor& file) {
  std::string text(std::min<std::size_t>(lseek(file.get(), 0, SEEK_END), max_output), '\0');
  text.resize(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), 0), 0));
  return text;
}

// False if the time ran out or a stop was requested.
bool await_exit(pid_t child, const program_call& call) {
  const descriptor process(static_cast<int>(syscall(SYS_pidfd_open, child, 0)));
  const descriptor alarm(eventfd(0, EFD_CLOEXEC));
  const std::stop_callback on_stop(call.cancel, [&] { eventfd_write(alarm.get(), 1); });
  std::array<pollfd, 2> watched{{{process.get(), POLLIN, 0}, {alarm.get(), POLLIN, 0}}};
  const auto limit = std::chrono::ceil<std::chrono::milliseconds>(call.timeout).count();
  TEMP_FAILURE_RETRY(
      poll(watched.data(), watched.size(), static_cast<int>(std::min<long>(limit, INT_MAX))));
  return watched[0].revents != 0;
}

}  // namespace

result<program_outcome> run_program(const program_call& call) {
  const auto program = find_program(call);
  if (!program) return fail(program);
  std::array<descriptor, 3> streams;
  for (auto& stream : streams) {
    stream = descriptor(memfd_create("troupe", MFD_CLOEXEC));
    if (!stream) return cannot("run", *program);
  }
  if (const auto written = write_all(streams[0], call.input); !written) return fail(written);
  lseek(streams[0].get(), 0, SEEK_SET);

  auto words = call.words;
  std::vector<std::string> environment;
  for (const auto& [name, value] : call.environment) environment.push_back(name + "=" + value);
  const pid_t child =
      spawn(program->c_str(), pointers_to(words).data(), pointers_to(environment).data(), streams);
  if (child < 0) return cannot("run", *program);

  const bool in_time = await_exit(child, call);
  // Until it is reaped, its group's number can be nobody else's.
  kill(-child, SIGKILL);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (!in_time) {
    const std::string name = std::filesystem::path(*program).filename();
    if (call.cancel.stop_requested()) return fail(fault::unavailable, "{} was called off", name);
    return fail(fault::unavailable, "{} did not end within {}", name,
                spec::format_duration(call.timeout));
  }
  return program_outcome{
      .exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
      .output = contents_of(streams[1]),
      .errors = contents_of(streams[2])};
}

std::string program_beside_this(const std::string& name) {
  std::error_code unknown;
  return std::filesystem::read_symlink("/proc/self/exe", unknown).replace_filename(name);
}

}  // namespace troupe::drivers
