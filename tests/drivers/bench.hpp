// One task under a real driver and shim.
#pragma once

#include <fcntl.h>
#include <sched.h>
#include <csignal>
#include <mutex>

#include "drivers/files/allocation_folder.hpp"
#include "drivers/process/raw_exec.hpp"
#include "tests/drivers/scratch.hpp"

namespace troupe::testing {

using namespace std::chrono_literals;
using namespace drivers;

// All that a command has given so far.
struct transcript {
  std::mutex mutex;
  std::array<std::string, 2> streams;
  std::promise<int> ended;
};

struct attached {
  std::shared_ptr<transcript> seen;
  std::shared_ptr<running_command> handle;

  std::string text(std::size_t stream = 0) const {
    const std::scoped_lock lock(seen->mutex);
    return seen->streams.at(stream);
  }
  bool says_soon(const std::string& part) const {
    return eventually([&] { return mentions(text(), part); });
  }
  int exit_code() const {
    auto code = seen->ended.get_future();
    return code.wait_for(30s) == std::future_status::ready ? code.get() : -1;
  }
};

// Leaves a child in another session with no environment, named by its argument.
inline constexpr auto daemonise = "(setsid env -i /bin/sh -c 'sleep 600; :' daemon-$MARK &); ";

struct bench : scratch {
  run_id run{.allocation = system_entropy().uuid(), .task = "main", .number = 1};
  std::string mark = system_entropy().uuid();
  allocation_folder files = must(allocation_folder::make(must(folder::open(path)), run.allocation));
  launch given{.environment = {{"PATH", "/usr/bin:/bin"}, {"MARK", mark}},
               .allocation_folder = path / run.allocation};
  std::function<result<std::unique_ptr<driver>>(process_settings)> make = make_raw_exec;
  std::unique_ptr<driver> subject;
  descriptor network;

  bench() {
    must(files.make_task("main", std::nullopt));
    restart_agent();
  }
  bench(const bench&) = delete;
  bench& operator=(const bench&) = delete;
  ~bench() {
    for (const pid_t pid : processes_with(mark)) kill(pid, SIGKILL);
  }

  void restart_agent() {
    subject.reset();
    subject = must(make({.runs_folder = path, .core_mhz = 1000}));
  }
  // Gives the namespace's name.
  std::string join_new_network() {
    std::thread([&] {
      if (unshare(CLONE_NEWNET) != 0) return;
      network = descriptor(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC));
    }).join();
    group_network made{.handle = fmt::format("/proc/{}/fd/{}", getpid(), network.get()),
                       .hostname = "cabin"};
    made.status.set_address("172.26.64.9");
    given.network = std::make_shared<group_network>(made);
    return fs::read_symlink(made.handle);
  }
  auto& setting(const std::string& name) { return (*given.config.mutable_fields())[name]; }

  run_state start() {
    return must(answer_of<run_state>(
        [&](auto done) { subject->start(run, given, deadline_in(20s), done); }));
  }
  run_state start(const std::string& script) {
    setting("command").set_string_value("sh");
    auto& args = *setting("args").mutable_list_value();
    args.Clear();
    for (const auto& word : {std::string("-c"), script}) args.add_values()->set_string_value(word);
    return start();
  }
  run_state adopt() {
    return must(
        answer_of<run_state>([&](auto done) { subject->adopt(run, deadline_in(20s), done); }));
  }
  run_state wait() {
    return must(
        answer_of<run_state>([&](auto done) { subject->wait(run, deadline_in(20s), done); }));
  }
  void stop(int number, duration grace) {
    must(answer_of<void>(
        [&](auto done) { subject->stop(run, number, grace, deadline_in(20s), done); }));
  }
  result<> destroy() {
    return answer_of<void>([&](auto done) { subject->destroy(run, deadline_in(20s), done); });
  }
  pb::ResourceUsage stats() {
    return must(answer_of<pb::ResourceUsage>(
        [&](auto done) { subject->stats(run, deadline_in(20s), done); }));
  }

  result<attached> attach(std::vector<std::string> words, bool terminal = false) {
    const auto seen = std::make_shared<transcript>();
    const command asked{.words = std::move(words),
                        .terminal = terminal,
                        .output =
                            [seen](auto stream, const std::string& piece, const auto& more) {
                              const std::scoped_lock lock(seen->mutex);
                              seen->streams.at(static_cast<std::size_t>(stream)) += piece;
                              more();
                            },
                        .ended = [seen](auto code) { seen->ended.set_value(code.value_or(-2)); }};
    return answer_of<std::shared_ptr<running_command>>(
               [&](auto done) { subject->exec(run, given, asked, deadline_in(20s), done); })
        .map([&](auto handle) { return attached{.seen = seen, .handle = std::move(handle)}; });
  }
  attached shell(const std::string& script, bool terminal = false) {
    return must(attach({"sh", "-c", script}, terminal));
  }

  std::string log(const std::string& name = "stdout.0") const {
    return read(fs::path(run.allocation) / "alloc/logs" / ("main." + name));
  }
  bool logs_soon(const std::string& text) const {
    return eventually([&] { return log() == text; });
  }
  void open_gate(const std::string& name) const { write(fs::path(run.allocation) / "main" / name); }
  std::size_t daemons() const { return processes_with("daemon-" + mark, "cmdline").size(); }
  pid_t shim() const { return processes_with(run.allocation + ".main", "cmdline").at(0); }
};

}  // namespace troupe::testing
