#include <sys/wait.h>

#include "state/base/seeded_entropy.hpp"
#include "tests/actors/client/node_fixture.hpp"

namespace troupe::client {
namespace {

using namespace std::chrono_literals;
using namespace testing;

pb::Job service(const std::string& script = "exec sleep 600", const std::string& group = "") {
  return job_with("service", task_text("main", script) + group);
}
pb::Job batch(const std::string& script, const std::string& group = "") {
  return job_with("batch", task_text("main", script) + group);
}

constexpr auto follows_old = R"(placement {previous_allocation: "old"})";

// Fetches from another client in this process.
class neighbour final : public disk_source {
 public:
  node_fixture other;

  void fetch(request wanted, runtime::reply<void> done) override {
    std::ofstream file(wanted.file);
    const auto outcome = other.node->write_disk(
        wanted.allocation_id, [&](std::string_view bytes) { return (file << bytes).good(); });
    file.close();
    done(outcome);
  }
};

BOOST_FIXTURE_TEST_SUITE(real_client, node_fixture)

BOOST_AUTO_TEST_CASE(a_service_runs_is_updated_in_place_and_stops) {
  join();
  assign("a", service("echo $NOMAD_ALLOC_ID ${node.datacenter}; exec sleep 600"));
  BOOST_REQUIRE(reaches("a", pb::CLIENT_RUNNING));
  BOOST_TEST(node->healthy());
  BOOST_TEST(eventually([&] { return read("alloc/a/alloc/logs/main.stdout.0") == "a dc1\n"; }));
  BOOST_TEST(must(node->log_files("a", "main", "stdout")).at(0).size == 6);
  BOOST_TEST(!must(node->task_finished("a", "main")));
  const auto usage = must(
      reply_of<pb::AllocationUsage>([&](auto done) { node->allocation_usage("a", "", done); }));
  BOOST_TEST(usage.tasks().at("main").resource_usage().memory_stats().rss() > 0);

  assign("a", job_with("service", task_text("main", "", R"(kill_signal: "SIGUSR2")")),
         R"(placement {health_watch {id: "w" min_healthy_time: 1000000}})");
  BOOST_TEST(eventually([&] { return report("a").health().healthy(); }));
  stop("a");
  BOOST_REQUIRE(reaches("a", pb::CLIENT_COMPLETE));
  BOOST_TEST(story_of(task("a")) == "Received,Task Setup,Started,Killing,Terminated,Killed");
  BOOST_TEST(task("a").events(4).signal() == SIGUSR2);
  BOOST_TEST(processes("a").empty());
  collect("a");
  BOOST_TEST(eventually([&] { return !has("alloc/a") && fs::is_empty(path / "client/runs"); }));
}

BOOST_AUTO_TEST_CASE(what_is_finished_or_stopped_never_starts) {
  assign("lost", batch(note("lost")), "finished: true");
  assign("stopped", batch(note("stopped")), "placement {desired_status: DESIRED_STOP}");
  join();
  BOOST_TEST(reaches("stopped", pb::CLIENT_COMPLETE));
  BOOST_TEST(report("lost").sequence() == 0);
  BOOST_TEST(fs::is_empty(path / "alloc"));
}

BOOST_AUTO_TEST_CASE(a_disabled_driver_fails_the_task_by_name) {
  configured.options["driver.blacklist"] = "docker, raw_exec";
  join();
  assign("a", service());
  BOOST_REQUIRE(reaches("a", pb::CLIENT_FAILED));
  BOOST_TEST(mentions(task("a").events(2).setup_error(), "raw_exec"));
}

BOOST_AUTO_TEST_CASE(a_successor_waits_for_its_predecessor_to_end) {
  join();
  assign("old", service(fmt::format("trap '{}{}exit' INT; {}{}", gate("go"), note("old"),
                                    note("up"), gate("never"))));
  BOOST_REQUIRE(notes_become("up\n"));
  stop("old");
  assign("new", batch(note("new")), R"(placement {waits_for: "old"})");
  BOOST_TEST(eventually([&] { return mentions(report("new").client_description(), "old"); }));
  BOOST_TEST(mentions(must(node->waits("new")).at(0).reason, "old"));
  write("go");
  BOOST_TEST(notes_become("up\nold\nnew\n"));
}

BOOST_AUTO_TEST_CASE(a_sticky_disk_survives_its_collection_and_a_successor_that_never_ran) {
  const auto sticky = [](const std::string& script) {
    return service(script + "exec sleep 600", "ephemeral_disk {sticky: true}");
  };
  configured.gc_max_allocs = 0;
  join();
  assign("old",
         sticky(fmt::format("echo a > ../alloc/data/a; echo b > local/b; trap '' INT; {}{}exit; ",
                            note("up"), gate("go"))));
  BOOST_REQUIRE(notes_become("up\n"));
  stop("old");
  assign("brief", sticky(note("wrong")), follows_old);
  stop("brief");
  assign("new", sticky(note("$(cat ../alloc/data/a local/b)")),
         R"(placement {previous_allocation: "brief"})");
  collect("old");
  collect("brief");
  write("go");
  BOOST_TEST(notes_become("up\na b\n"));
  BOOST_TEST(eventually([&] { return !has("alloc/old") && !has("alloc/brief"); }));
}

BOOST_AUTO_TEST_CASE(a_disk_migrates_once_its_allocation_has_stopped_and_a_missing_one_is_skipped) {
  constexpr auto migrate = "ephemeral_disk {migrate: true}";
  neighbour source;
  source.other.join();
  source.other.assign(
      "old", service("echo a > ../alloc/data/a; " + note("up") + "exec sleep 600", migrate));
  BOOST_REQUIRE(notes_become("up\n"));
  disks = &source;
  join();
  assign("new", batch(note("$(cat ../alloc/data/a)"), migrate), follows_old);
  assign("orphan", batch("true", migrate), R"(placement {previous_allocation: "gone"})");
  BOOST_TEST(reaches("orphan", pb::CLIENT_COMPLETE));
  BOOST_TEST(mentions(task("orphan").events(2).display_message(), "without the data"));
  source.other.stop("old");
  BOOST_TEST(notes_become("up\na\n"));
  BOOST_TEST(must(node->list_files("new", "/")).size() == 2);
  shut_down();
}

BOOST_AUTO_TEST_CASE(signal_and_restart_touch_only_the_named_task) {
  join();
  assign("a",
         service(fmt::format("trap '{}' USR1; {}{}", note("usr1"), note("start"), gate("never")),
                 task_text("other")));
  BOOST_REQUIRE(notes_become("start\n"));
  BOOST_REQUIRE(eventually([&] { return task("a").state() == pb::TASK_RUNNING; }));
  must(reply_of([&](auto done) { node->signal("a", "main", "SIGUSR1", done); }));
  BOOST_TEST(notes_become("start\nusr1\n"));
  BOOST_TEST(!reply_of([&](auto done) { node->signal("a", "nosuch", "SIGUSR1", done); }));
  must(reply_of([&](auto done) { node->restart("a", "main", false, done); }));
  BOOST_TEST(notes_become("start\nusr1\nstart\n"));
  BOOST_TEST(eventually([&] { return task("a").restarts() == 1; }));
  BOOST_TEST(task("a", "other").restarts() == 0);
}

BOOST_AUTO_TEST_CASE(a_restarted_client_adopts_and_repeats_nothing_receipted) {
  join();
  const auto node_id = node->node_id();
  assign("web", service());
  assign("done", batch(note("done")));
  assign("talker", batch(gate("go") + "exit 3"));
  BOOST_REQUIRE(reaches("web", pb::CLIENT_RUNNING) && reaches("talker", pb::CLIENT_RUNNING) &&
                reaches("done", pb::CLIENT_COMPLETE));
  for (const char* id : {"web", "done", "talker"}) receipt(id);
  must(reply_of<pb::NodeMeta>([&](auto done) { node->apply_meta({{"rack", "r7"}}, done); }));
  shut_down();
  write("go");
  BOOST_REQUIRE(eventually([&] { return processes("talker").empty(); }));
  said();

  join();
  const auto messages = until_ready();
  BOOST_TEST(messages.at(0).node().id() == node_id);
  BOOST_TEST(messages.at(0).node().meta().at("rack") == "r7");
  for (const auto& message : messages) {
    for (const auto& report : message.reports()) BOOST_TEST(report.id() == "talker");
  }
  BOOST_REQUIRE(reaches("talker", pb::CLIENT_FAILED));
  BOOST_TEST(task("talker").events(3).exit_code() == 3);
  BOOST_TEST(processes("web").size() == 1);
  BOOST_TEST(read("notes") == "done\n");
}

BOOST_AUTO_TEST_CASE(a_node_that_returns_ends_what_was_lost_before_it_is_ready) {
  join();
  assign("lost", service("trap '' INT; " + note("up") + "exec sleep 600"));
  assign("flaky",
         service(gate("go") + note("flaky"), "restart {attempts: 9 interval: 9000000000000}"));
  BOOST_REQUIRE(notes_become("up\n") && reaches("flaky", pb::CLIENT_RUNNING));
  shut_down();
  write("go");
  BOOST_REQUIRE(notes_become("up\nflaky\n"));
  for (const char* id : {"lost", "flaky"}) change(id, "finished: true");
  configured.max_kill_timeout = 200ms;
  said();

  boot();
  BOOST_TEST(eventually([&] {
    const auto waits = must(node->waits("flaky"));
    return waits.size() == 1 && mentions(waits[0].reason, "servers");
  }));
  connect();
  until_ready();
  BOOST_TEST(processes("lost").empty());
  BOOST_TEST(read("notes") == "up\nflaky\n");
}

BOOST_AUTO_TEST_CASE(a_collected_folder_does_not_let_its_allocation_run_again) {
  configured.gc_max_allocs = 0;
  join();
  assign("a", batch(note("ran")));
  BOOST_REQUIRE(reaches("a", pb::CLIENT_COMPLETE));
  BOOST_TEST(fails_with(fault::conflict, reply_of([&](auto done) { node->collect("a", done); })));
  receipt("a");
  must(reply_of([&](auto done) { node->collect("", done); }));
  BOOST_TEST(!has("alloc/a"));
  boot();
  // It was on its way before the servers had the report.
  node->connected([](const pb::ClientMessage&) {});
  node->receive(from_text<pb::ServerMessage>(
      R"(assignments {assignments {placement {id: "a" job_id: "a" task_group: "app"}}})"));
  connect();
  assign("b", batch("true"));
  BOOST_REQUIRE(reaches("b", pb::CLIENT_COMPLETE));
  BOOST_TEST(!node->placement("a"));
  BOOST_TEST(read("notes") == "ran\n");
}

BOOST_AUTO_TEST_CASE(a_long_silence_stops_a_group_that_asks_for_it) {
  join();
  assign("strict", service("exec sleep 600", "disconnect {stop_on_client_after: 1}"));
  assign("patient", service());
  BOOST_TEST(reaches("strict", pb::CLIENT_LOST));
  BOOST_TEST(processes("strict").empty());
  BOOST_TEST(reaches("patient", pb::CLIENT_RUNNING));
}

void check_each_ran_once(node_fixture& fixture, std::vector<std::string> ids) {
  for (const auto& id : ids) {
    BOOST_REQUIRE_MESSAGE(fixture.reaches(id, pb::CLIENT_COMPLETE),
                          fixture.report(id).DebugString());
  }
  const auto notes = fixture.read("notes");
  auto ran = drivers::split(notes);
  std::ranges::sort(ran);
  std::ranges::sort(ids);
  BOOST_TEST(ran == ids, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(killing_its_actors_disturbs_no_task) {
  join();
  assign("web", service());
  BOOST_REQUIRE(reaches("web", pb::CLIENT_RUNNING));
  seeded_entropy random(1);
  std::vector<std::string> ids;
  for (int round = 0; round < 40; ++round) {
    const auto& id = ids.emplace_back(fmt::format("a{}", round));
    assign(id, batch(note(id)));
    std::this_thread::sleep_for(std::chrono::microseconds(random.next() % 5000));
    for (const auto& roster : node->rosters()) {
      for (const auto& key : {id, id + "/main"}) roster->kill(key);
      if (round != 20) continue;
      for (const auto& actor : roster->list()) roster->kill(actor.key);
    }
  }
  check_each_ran_once(*this, ids);
  BOOST_TEST(processes("web").size() == 1);
  stop("web");
  BOOST_REQUIRE(reaches("web", pb::CLIENT_COMPLETE));
  BOOST_TEST(story_of(task("web")) == "Received,Task Setup,Started,Killing,Terminated,Killed");
}

BOOST_AUTO_TEST_CASE(kill_9_at_any_step_runs_each_task_exactly_once) {
  seeded_entropy random(2);
  std::vector<std::string> ids;
  std::uint64_t longest_life = 30'000;
  for (int round = 0; round < 30; ++round) {
    for (int count = 0; count < 4; ++count) {
      const auto& id = ids.emplace_back(fmt::format("a{}", ids.size()));
      assign(id, batch(note(id)));
    }
    // On a slow machine, lives grow until one reaches the start of a task.
    if (round >= 5 && read("notes").empty()) longest_life += longest_life / 4;
    const auto life = std::chrono::microseconds(random.next() % longest_life);
    const pid_t child = fork();
    if (child == 0) {
      // A shim that the last client was just starting may hold that client's lock for a moment.
      eventually([&] { return try_join(); });
      std::this_thread::sleep_for(life);
      kill(getpid(), SIGKILL);
    }
    waitpid(child, nullptr, 0);
  }
  BOOST_TEST(!read("notes").empty());
  BOOST_REQUIRE(eventually([&] { return try_join(); }));
  check_each_ran_once(*this, ids);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::client
