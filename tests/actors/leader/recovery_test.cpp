// Each kind of actor is killed, and comes back from the store with no task disturbed.
#include "tests/actors/leader/lab.hpp"
#include "tests/simulation/run.hpp"

namespace troupe::simulation {
namespace {

struct deployed : lab {
  deployed() : host(add_machine("one")) {
    run({.count = 2, .group = update("")});
    tasks = host.client->running();
  }

  void kill_and_restart(const std::string& kind, const std::string& key) {
    BOOST_REQUIRE(kill(kind, key));
    run_for(100ms);
    const auto listed = actors_of(kind);
    const auto found = std::ranges::find(listed, key, &runtime::actor_status::key);
    BOOST_REQUIRE(found != listed.end());
    BOOST_TEST(found->restarts == 1U);
    BOOST_TEST(host.client->running() == tasks);
  }

  // Runs until an evaluation has read its brief and waits for the placer or its job.
  std::string busy_evaluation() {
    server().send(
        {"default", "web"},
        job::command{job::submit{.job = job_from(hcl({.count = 3, .group = update("")}))}, {}});
    while (step()) {
      const auto listed = actors_of("evaluation");
      if (!listed.empty() && listed.front().mailbox == 0) return listed.front().key;
    }
    BOOST_FAIL("no evaluation ran");
    return "";
  }

  void expect_a_third_task() {
    run_for(3s);
    BOOST_TEST(running() == (words{"0:v1", "1:v1", "2:v1"}));
    BOOST_TEST(std::ranges::includes(host.client->running(), tasks));
    BOOST_TEST(allocations().size() == 3U);
    check_converged(*this);
  }

  machine& host;
  words tasks;
};

BOOST_FIXTURE_TEST_SUITE(recovery, deployed)

BOOST_AUTO_TEST_CASE(a_job_remembers_its_allocations) {
  kill_and_restart("job", "default/web");
  run({.count = 3, .group = update("")});
  expect_a_third_task();
}

BOOST_AUTO_TEST_CASE(a_new_leader_wakes_allocations_that_no_client_speaks_of) {
  host.cut_off = true;
  restart_server();
  run_for(1s);
  BOOST_TEST(actors_of("allocation").size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_node_whose_heartbeats_are_stuck_behind_its_reports_stays_up) {
  const auto session = server().open_session({[](const auto&) {}, [](const auto&) {}});
  pb::ClientMessage hello;
  hello.mutable_node()->set_id("busy");
  hello.mutable_node()->set_secret_id("secret");
  session->receive(hello);
  pb::ClientMessage report;
  report.add_reports()->set_id("a");
  for (int round = 0; round < 10; ++round) {
    run_for(1s);
    session->receive(report);
  }
  BOOST_TEST(read().find_by_id<pb::Node>("busy")->status() != pb::NODE_DOWN);
  run_for(6s);
  BOOST_TEST(read().find_by_id<pb::Node>("busy")->status() == pb::NODE_DOWN);
}

BOOST_AUTO_TEST_CASE(an_evaluation_is_begun_again_from_its_jobs_records) {
  const auto key = busy_evaluation();
  kill_and_restart("evaluation", key);
  expect_a_third_task();
  for (const auto& record : all<pb::Evaluation>(*this))
    BOOST_TEST(record->status() == pb::EVAL_COMPLETE);
}

BOOST_AUTO_TEST_CASE(a_deployment_keeps_its_deadline) {
  run_for(2s);
  run({.count = 2,
       .group = update("health_check = \"manual\"\nhealthy_deadline = \"5s\"\n"
                       "progress_deadline = \"10s\"")});
  run_for(6s);
  kill_and_restart("deployment", deployment()->id());
  run_for(3800ms);
  BOOST_TEST(deployment()->status() == pb::DEPLOYMENT_RUNNING);
  run_for(200ms);
  BOOST_TEST(deployment()->status_description() == "Failed due to progress deadline");
}

BOOST_AUTO_TEST_CASE(a_node_still_takes_its_allocations_down_with_it) {
  kill_and_restart("node", host.id());
  run_for(20s);
  BOOST_TEST(host.client->running() == tasks);
  kill("node", host.id());
  switch_off(host);
  run_for(6s);
  BOOST_TEST(statuses() == (words{"lost", "lost"}));
}

BOOST_AUTO_TEST_CASE(an_allocation_still_takes_reports) {
  const auto first = allocations().front();
  kill_and_restart("allocation", first.id());
  finish(first, true);
  BOOST_TEST(statuses() == (words{"failed", "running"}));
}

BOOST_AUTO_TEST_CASE(the_placer_remembers_what_is_taken_and_who_waits) {
  run({.id = "big", .memory = 3900});
  kill_and_restart("placer", "leader");
  BOOST_TEST(running("big").empty());
  must(order("web", job::stop{}));
  BOOST_TEST(running("big") == words{"0:v0"});
}

BOOST_AUTO_TEST_CASE(a_crash_at_any_step_loses_nothing_that_was_acknowledged) {
  int acknowledged = 0;
  for (int steps = 0; steps < 60; ++steps) {
    const auto id = fmt::format("job-{}", steps);
    bool heard = false;
    server().send(
        {"default", id},
        job::command{job::submit{.job = job_from(hcl({.id = id, .type = "batch", .memory = 10}))},
                     runtime::reply<runtime::receipt>(
                         [&](const outcome& given) { heard = given.has_value(); })});
    for (int i = 0; i < steps; ++i) step();
    restart_server();
    run_for(1s);
    if (heard) BOOST_TEST(running(id) == words{"0:v0"});
    acknowledged += heard ? 1 : 0;
  }
  BOOST_TEST(acknowledged > 10);
  BOOST_TEST(acknowledged < 60);
  BOOST_TEST(std::ranges::includes(host.client->running(), tasks));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(a_seed_replays_exactly) {
  const auto first = run(7);
  BOOST_TEST(first.placements > 0U);
  BOOST_TEST(run(7).digest == first.digest);
  BOOST_TEST(run(8).digest != first.digest);
}

}  // namespace
}  // namespace troupe::simulation
