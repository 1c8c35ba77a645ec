// `var lock`: runs a program for as long as a variable's lock is held.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

#include "actors/keyring/secrets.pb.h"
#include "apps/cli/agent_error.hpp"
#include "apps/cli/commands/variables.hpp"
#include "drivers/base/argv.hpp"
#include "spec/text/duration.hpp"

namespace troupe::cli {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

constexpr duration usual_backoff = 500ms;
constexpr int usual_retries = 5;
constexpr duration longest_grace = 5s;
constexpr int cannot_run = 127;

// The thread that renews it may hang on the network, so another watches the time.
struct lease {
  api::settings agent;
  std::string path;
  pb::VariableView claim;
  duration ttl;
  duration delay;
  std::atomic<clock::time_point> held_until;

  http_reply change(api& through, const char* action) const {
    return through.allowing(conflict_status,
                            {"PUT", path, {{action, "true"}}, json::encode(claim)});
  }
};

// False if another holds it and -early-return is given.
bool acquire(context& call, lease& lock) {
  const auto& args = call.args;
  auto& wanted = *lock.claim.mutable_lock();
  wanted.set_ttl(args.text("ttl"));
  wanted.set_lock_delay(args.text("delay"));
  auto retries = args.number("max-retry").value_or(usual_retries);
  for (;; std::this_thread::sleep_for(args.time("backoff").value_or(usual_backoff))) {
    const auto asked_at = clock::now();
    http_reply reply;
    try {
      reply = lock.change(call.agent(), "lock-acquire");
    } catch (const failure& problem) {
      const auto* answer = dynamic_cast<const agent_error*>(&problem);
      if ((answer != nullptr && !answer->may_pass()) || retries-- == 0) throw;
      continue;
    }
    if (reply.status != conflict_status) {
      wanted = decode<pb::VariableView>(reply).lock();
      lock.ttl = must(spec::parse_duration(wanted.ttl()));
      lock.delay = must(spec::parse_duration(wanted.lock_delay()));
      lock.held_until = asked_at + lock.ttl;
      return true;
    }
    if (args.on("early-return")) return false;
  }
}

void keep_renewing(const std::shared_ptr<lease>& lock) {
  api agent(lock->agent);
  for (duration pause = lock->ttl / 3;;) {
    std::this_thread::sleep_for(pause);
    const auto asked_at = clock::now();
    try {
      const bool is_lost = lock->change(agent, "lock-renew").status == conflict_status;
      lock->held_until = is_lost ? asked_at : asked_at + lock->ttl;
      if (is_lost) return;
      pause = lock->ttl / 3;
    } catch (const failure&) {
      pause = std::min(lock->ttl / 10, usual_backoff);
    }
  }
}

// In a process group of its own, so that all of it can be stopped.
pid_t start(std::vector<std::string> words, const sigset_t& usual_signals) {
  const auto pointers = drivers::pointers_to(words);
  const pid_t child = fork();
  if (child < 0) throw failure("Cannot start a process: {}", std::strerror(errno));
  setpgid(child, child);
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigprocmask(SIG_SETMASK, &usual_signals, nullptr);
  execvp(pointers[0], pointers.data());
  std::perror(pointers[0]);
  _exit(cannot_run);
}

// Its exit code, unless it was stopped because the lock was lost.
std::optional<int> supervise(pid_t child, const lease& lock, const sigset_t& watched) {
  std::optional<clock::time_point> kill_at;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    constexpr timespec tick{.tv_nsec = duration(50ms).count()};
    const int caught = sigtimedwait(&watched, nullptr, &tick);
    if (caught > 0 && caught != SIGCHLD) kill(-child, caught);
    if (!kill_at && clock::now() >= lock.held_until.load()) {
      kill(-child, SIGTERM);
      // It must be gone before the delay ends, when another may take the lock.
      kill_at = clock::now() + std::min(lock.delay / 2, longest_grace);
    }
    if (kill_at && clock::now() >= *kill_at) kill(-child, SIGKILL);
  }
  if (!kill_at) return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  kill(-child, SIGKILL);
  return std::nullopt;
}

int run_locked(context& call) {
  const auto& args = call.args;
  const auto say = [&](std::string_view text) {
    if (args.on("verbose")) call.out.complain(text);
  };
  const auto lock = std::make_shared<lease>();
  lock->agent = call.agent().chosen();
  lock->path = variable_path(args.operand(0));
  say("Waiting for the lock");
  if (!acquire(call, *lock)) throw failure("Another holds the lock");
  say("The lock is held");

  std::vector words(args.operands().begin() + 1, args.operands().end());
  if (args.on("shell", true)) words = {"/bin/sh", "-c", joined(words, " ")};
  sigset_t watched;
  sigset_t usual;
  sigemptyset(&watched);
  for (const int each : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) {
    sigaddset(&watched, each);
  }
  sigprocmask(SIG_BLOCK, &watched, &usual);
  const pid_t child = start(std::move(words), usual);
  std::thread(keep_renewing, lock).detach();
  const auto code = supervise(child, *lock, watched);
  sigprocmask(SIG_SETMASK, &usual, nullptr);
  if (!code) throw failure("The lock was lost, so the command was stopped");

  api fresh(lock->agent);
  lock->change(fresh, "lock-release");
  say("The lock is released");
  return *code;
}

}  // namespace

command variable_lock_command() {
  return {
      "var lock",
      "<variable> <command>...",
      "Run a command while holding a variable's lock",
      "Waits for the lock, renews it while the command runs, and exits with the command's code. "
      "If the lock is lost, the command is stopped.",
      {{"ttl", "duration", "How long the lock lasts with no renewal. By default 15s."},
       {"delay", "duration", "How long a lapsed lock stays out of reach. By default 15s."},
       {"early-return", "", "Fail at once if another holds the lock."},
       {"backoff", "duration", "The pause between attempts. By default 500ms."},
       {"max-retry", "n", "How many errors to bear while acquiring. By default 5."},
       {"shell", "", "Run the command with /bin/sh. On by default."},
       {"verbose", "", "Say what is done, on standard error."}},
      run_locked};
}

}  // namespace troupe::cli
