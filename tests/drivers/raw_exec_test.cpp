#include <cstring>

#include "drivers/base/workers.hpp"
#include "tests/drivers/bench.hpp"

namespace troupe::drivers {
namespace {

using namespace testing;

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

BOOST_AUTO_TEST_CASE(a_program_in_the_task_folder_comes_first_and_is_made_executable) {
  const auto program = fs::path(run.allocation) / "main/local/true";
  write(program, "#!/bin/sh\nexit 9\n");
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
    const auto usage = stats();
    return usage.memory_stats().rss() > 0 && usage.cpu_stats().total_ticks() > 0;
  }));
}

BOOST_AUTO_TEST_CASE(a_task_runs_as_its_user, *boost::unit_test::precondition(as_root)) {
  given.user = must(find_account("nobody"));
  start("id -un > /dev/stdout; id -G; touch local/mine");
  BOOST_TEST(wait().exit_code == 0);
  BOOST_TEST(log() == fmt::format("nobody\n{}\n", given.user->group));
}

BOOST_AUTO_TEST_CASE(a_record_of_format_1_is_read) {
  // Exited, run 1, a mark, two times, a pid, exit code 7 and no failure, as little-endian words.
  const std::array<std::uint32_t, 14> words{1, 4, 1, 0,  9,        1U << 29U, 5,
                                            0, 6, 0, 99, 7U << 8U, 0,         0};
  std::string bytes(sizeof words, '\0');
  std::memcpy(bytes.data(), words.data(), bytes.size());
  write(run.allocation + ".main", bytes);
  const auto found = adopt();
  BOOST_TEST((found.phase == run_phase::exited && !found.out_of_memory));
  BOOST_TEST(found.exit_code == 7);
  BOOST_TEST(to_nanos(found.finished_at) == 6);
}

BOOST_AUTO_TEST_CASE(a_command_runs_as_its_task_with_streams_of_its_own) {
  BOOST_TEST(fails_with(fault::conflict, attach({"true"})));
  start("exec sleep 600");
  const auto command = shell("echo $MARK $PWD >&2; cat; exit 5");
  const std::string input(3'000'000, 'x');
  command.handle->write(input, [&] { command.handle->close_input(); });
  BOOST_TEST(command.exit_code() == 5);
  BOOST_TEST((command.text() == input));
  BOOST_TEST(command.text(1) ==
             fmt::format("{} {}/main\n", mark, given.allocation_folder.native()));
  BOOST_TEST(log().empty());
  BOOST_TEST(shell("kill -TERM $$").exit_code() == 143);
  BOOST_TEST(mentions(attach({"/etc"}).error().message, "Permission denied"));
}

BOOST_AUTO_TEST_CASE(input_that_nobody_reads_does_not_hold_up_the_end) {
  start("exec sleep 600");
  const auto command = shell("head -c 1 >/dev/null");
  std::atomic<bool> written = false;
  command.handle->write(std::string(1'000'000, 'x'), [&] { written = true; });
  BOOST_TEST(command.exit_code() == 0);
  BOOST_TEST(written);
}

BOOST_AUTO_TEST_CASE(a_command_can_have_a_terminal) {
  start("exec sleep 600");
  const auto command = shell("read line; stty size; echo $line >&2; read never", true);
  command.handle->resize(33, 111);
  command.handle->write("typed\n", [] {});
  BOOST_REQUIRE(command.says_soon("33 111\r\ntyped\r\n"));
  command.handle->write("\x03", [] {});
  BOOST_TEST(command.exit_code() == 130);
}

BOOST_AUTO_TEST_CASE(a_command_ends_when_it_is_dropped_or_its_task_ends) {
  start("exec sleep 600");
  for (const bool dropped : {true, false}) {
    auto command = shell(std::string(daemonise) + "sleep 600");
    BOOST_REQUIRE(eventually([&] { return daemons() > 0; }));
    if (dropped) {
      command.handle.reset();
    } else {
      stop(SIGKILL, 1s);
    }
    BOOST_TEST(command.exit_code() == 137);
    BOOST_TEST(daemons() == 0);
  }
  BOOST_TEST(processes_with(mark).empty());
}

BOOST_AUTO_TEST_CASE(a_task_and_its_commands_join_the_groups_network,
                     *boost::unit_test::precondition(as_root)) {
  const auto name = join_new_network();
  start("readlink /proc/self/ns/net; exec sleep 600");
  BOOST_TEST(logs_soon(name + "\n"));
  BOOST_TEST(shell("readlink /proc/self/ns/net").says_soon(name));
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
