#include "drivers/process/raw_exec.hpp"

#include <csignal>

#include "drivers/base/workers.hpp"
#include "drivers/files/allocation_folder.hpp"
#include "tests/drivers/scratch.hpp"

namespace troupe::drivers {
namespace {

using namespace std::chrono_literals;
using namespace testing;

// Leaves a child in another session with no environment, named by its argument.
constexpr auto daemonise = "(setsid env -i /bin/sh -c 'sleep 600; :' daemon-$MARK &); ";

struct bench : scratch {
  run_id run{.allocation = system_entropy().uuid(), .task = "main", .number = 1};
  std::string mark = system_entropy().uuid();
  allocation_folder files = must(allocation_folder::make(must(folder::open(path)), run.allocation));
  launch given{.environment = {{"PATH", "/usr/bin:/bin"}, {"MARK", mark}},
               .allocation_folder = path / run.allocation};
  std::unique_ptr<driver> subject;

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
    subject = must(make_raw_exec({.runs_folder = path, .core_mhz = 1000}));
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

BOOST_FIXTURE_TEST_SUITE(raw_exec, bench)

BOOST_AUTO_TEST_CASE(output_and_exit_code_are_kept) {
  start("echo $MARK $PWD; echo trouble >&2; exit 7");
  const auto ended = wait();
  BOOST_TEST((ended.phase == run_phase::exited));
  BOOST_TEST(ended.exit_code == 7);
  BOOST_TEST((ended.started_at < ended.finished_at));
  BOOST_TEST(log() == fmt::format("{} {}/main\n", mark, given.allocation_folder.native()));
  BOOST_TEST(log("stderr.0") == "trouble\n");
}

BOOST_AUTO_TEST_CASE(a_task_inherits_no_descriptor_and_its_shim_no_variable) {
  setting("command").set_string_value("/bin/sleep");
  setting("args").mutable_list_value()->add_values()->set_number_value(600);
  BOOST_TEST((start().phase == run_phase::running));
  BOOST_REQUIRE(eventually([&] { return processes_with(mark).size() == 1; }));
  const auto descriptors = fmt::format("/proc/{}/fd", processes_with(mark).at(0));
  BOOST_TEST(
      eventually([&] { return std::distance(fs::directory_iterator(descriptors), {}) == 3; }));
  BOOST_TEST(read_text(fmt::format("/proc/{}/environ", shim())).empty());
  BOOST_TEST(getsid(shim()) == shim());
  stop(SIGINT, 20s);
  BOOST_TEST(wait().signal == SIGINT);
  BOOST_TEST(wait().exit_code == 130);
}

BOOST_AUTO_TEST_CASE(a_run_starts_only_once) {
  BOOST_TEST((adopt().phase == run_phase::absent));
  for (int time = 0; time < 3; ++time) {
    start("echo ran");
    wait();
    restart_agent();
  }
  BOOST_TEST(log() == "ran\n");
  ++run.number;
  start("echo again");
  wait();
  BOOST_TEST(log() == "ran\nagain\n");

  --run.number;
  BOOST_TEST(fails_with(fault::conflict, destroy()));
  ++run.number;
  must(destroy());
  BOOST_TEST((adopt().phase == run_phase::absent));
}

BOOST_AUTO_TEST_CASE(a_refusal_names_its_cause) {
  setting("command").set_string_value("no-such-program");
  BOOST_TEST(mentions(start().message, "no-such-program"));
  setting("command").set_string_value("/no/such");
  BOOST_TEST(mentions(start().message, "/no/such"));
  setting("command").set_string_value("/etc");
  const auto refused = start();
  BOOST_TEST((refused.phase == run_phase::refused));
  BOOST_TEST(mentions(refused.message, "Permission denied"));
  BOOST_TEST(!refused.recoverable);
  ++run.number;
  setting("colour").set_string_value("teal");
  BOOST_TEST(mentions(start().message, "colour"));
}

BOOST_AUTO_TEST_CASE(a_program_in_the_task_folder_comes_first) {
  const auto program = fs::path(run.allocation) / "main/local/true";
  write(program, "#!/bin/sh\nexit 9\n");
  chmod((path / program).c_str(), 0755);
  setting("command").set_string_value("true");
  start();
  BOOST_TEST(wait().exit_code == 9);
}

BOOST_AUTO_TEST_CASE(daemons_end_with_the_main_process) {
  start(std::string(daemonise) + "until [ -e go ]; do sleep 0.01; done");
  BOOST_REQUIRE(eventually([&] { return daemons() > 0; }));
  open_gate("go");
  BOOST_TEST(wait().exit_code == 0);
  BOOST_TEST(daemons() == 0);
}

BOOST_AUTO_TEST_CASE(a_stubborn_task_is_killed_after_its_grace) {
  start("trap 'echo heard' TERM; echo ready; while :; do sleep 0.01; done");
  BOOST_REQUIRE(logs_soon("ready\n"));
  BOOST_TEST(fails_with(fault::conflict, destroy()));
  stop(SIGTERM, 1h);
  BOOST_REQUIRE(logs_soon("ready\nheard\n"));
  const auto asked = std::chrono::system_clock::now();
  stop(SIGTERM, 100ms);
  BOOST_TEST(wait().signal == SIGKILL);
  BOOST_TEST((wait().finished_at - asked >= 100ms));
  BOOST_TEST(processes_with(mark).empty());
}

BOOST_AUTO_TEST_CASE(a_later_agent_adopts_logs_and_exit_code) {
  start("for step in a b; do until [ -e $step ]; do sleep 0.01; done; echo $step; done; exit 3");
  subject.reset();
  open_gate("a");
  BOOST_TEST(logs_soon("a\n"));
  restart_agent();
  BOOST_TEST((adopt().phase == run_phase::running));
  open_gate("b");
  BOOST_TEST(wait().exit_code == 3);
  BOOST_TEST(log() == "a\nb\n");
}

BOOST_AUTO_TEST_CASE(a_killed_shim_leaves_nothing_behind) {
  for (const bool agent_is_down : {false, true}) {
    ++run.number;
    start(std::string(daemonise) + "sleep 600 & wait");
    BOOST_REQUIRE(eventually([&] { return daemons() > 0; }));
    if (agent_is_down) subject.reset();
    kill(shim(), SIGKILL);
    if (agent_is_down) restart_agent();
    const auto ended = wait();
    BOOST_TEST(ended.exit_code == -1);
    BOOST_TEST(mentions(ended.message, "shim"));
    BOOST_TEST(daemons() == 0);
    BOOST_TEST(processes_with(mark).empty());
  }
}

BOOST_AUTO_TEST_CASE(logs_rotate_at_line_ends_and_go_on_after_a_restart) {
  given.logs.set_max_files(2);
  given.logs.set_max_file_size(1);
  start("seq -f %099g 45000");
  wait();
  ++run.number;
  start("seq -f %099g 45001 45010; head -c 1500000 /dev/zero >&2");
  wait();

  const auto kept = must(files.logs("main", "stdout"));
  BOOST_REQUIRE(kept.size() == 2);
  BOOST_TEST(kept[0].index == 3);
  BOOST_TEST(kept[0].size <= 1U << 20U);
  BOOST_TEST(kept[0].size % 100 == 0);
  const auto text = log("stdout.3") + log("stdout.4");
  const auto lines = split(text);
  auto expected = 45011 - lines.size();
  BOOST_TEST(
      std::ranges::all_of(lines, [&](auto line) { return leading_number(line) == expected++; }));
  BOOST_TEST(log("stderr.0").size() == 1U << 20U);
  BOOST_TEST(log("stderr.1").size() == 1'500'000 - (1U << 20U));
}

BOOST_AUTO_TEST_CASE(logs_can_be_turned_off_and_never_follow_a_link) {
  given.logs.set_disabled(true);
  start("seq 100000");
  BOOST_TEST(wait().exit_code == 0);
  BOOST_TEST(must(files.logs("main", "stdout")).empty());

  given.logs.Clear();
  ++run.number;
  write("other", "kept");
  fs::create_symlink(path / "other", given.allocation_folder / "alloc/logs/main.stdout.0");
  BOOST_TEST(mentions(start("echo overwritten").message, "logs"));
  BOOST_TEST(read("other") == "kept");
}

BOOST_AUTO_TEST_CASE(stats_cover_the_whole_tree) {
  start("(while :; do :; done) & wait");
  BOOST_TEST(eventually([&] {
    const auto usage = must(answer_of<pb::ResourceUsage>(
        [&](auto done) { subject->stats(run, deadline_in(20s), done); }));
    return usage.memory_stats().rss() > 0 && usage.cpu_stats().total_ticks() > 0;
  }));
}

BOOST_AUTO_TEST_CASE(a_task_runs_as_its_user, *boost::unit_test::precondition(as_root)) {
  given.user = must(find_account("nobody"));
  start("id -un > /dev/stdout; id -G; touch local/mine");
  BOOST_TEST(wait().exit_code == 0);
  BOOST_TEST(log() == fmt::format("nobody\n{}\n", given.user->group));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(a_job_that_hangs_holds_up_only_its_own_key) {
  std::promise<void> release;
  std::atomic<int> stuck_steps = 0;
  std::atomic<int> other_steps = 0;
  workers pool(2);
  pool.post("stuck", [&] { release.get_future().wait(); });
  pool.post("stuck", [&] { ++stuck_steps; });
  for (int step = 0; step < 100; ++step) {
    pool.post("other", [&, step] { other_steps += static_cast<int>(other_steps == step); });
  }
  BOOST_TEST(eventually([&] { return other_steps == 100; }));
  BOOST_TEST(stuck_steps == 0);
  release.set_value();
  BOOST_TEST(eventually([&] { return stuck_steps == 1; }));
}

}  // namespace
}  // namespace troupe::drivers
