// The decisions of jobs, evaluations and deployments, as an operator sees them.
#include "tests/actors/leader/lab.hpp"

namespace troupe::simulation {
namespace {

const std::string no_reschedule = "reschedule {\nattempts = 0\nunlimited = false\n}\n";

struct one_node : lab {
  machine& host = add_machine("one");

  std::string refusal(const std::string& id, decltype(job::command::action) action) {
    const auto heard = order(id, std::move(action));
    return heard ? "accepted" : heard.error().message;
  }

  job::preview preview_of(const recipe& wanted) {
    std::optional<job::preview> seen;
    server().send({"default", wanted.id},
                  job::plan{job_from(hcl(wanted)), runtime::reply<job::preview>(
                                                       [&](auto heard) { seen = heard.value(); })});
    settle();
    return seen.value();
  }

  static job::scale scale_to(int count) {
    job::scale wanted;
    wanted.event.set_group("app");
    wanted.event.set_count(count);
    return wanted;
  }

  void drain(const machine& which, duration deadline) {
    pb::DrainStrategy strategy;
    strategy.set_deadline(deadline.count());
    must(order(which, node::set_drain{.strategy = strategy}));
  }
};

BOOST_FIXTURE_TEST_SUITE(lifecycle, one_node)

BOOST_AUTO_TEST_CASE(the_same_job_again_makes_no_version) {
  const auto first = run({});
  BOOST_TEST(run({}).job_modify_index == first.job_modify_index);
  BOOST_TEST(running() == words{"0:v0"});
  const auto spec = job_from(hcl({.release = "b"}));
  BOOST_TEST(refusal("web", job::submit{.job = spec, .check_index = 0}) ==
             "Enforcing job modify index 0: job already exists");
  must(order("web", job::submit{.job = spec, .check_index = first.job_modify_index}));
  BOOST_TEST(running() == words{"0:v1"});
}

BOOST_AUTO_TEST_CASE(a_job_keeps_its_kind_and_leaves_childrens_names_alone) {
  run({});
  BOOST_TEST(refusal("web", job::submit{.job = job_from(hcl({.type = "batch"}))}) ==
             "a service job cannot become a batch job: purge it first");
  BOOST_TEST(!submit(hcl({.id = "web/periodic-17"})));
}

BOOST_AUTO_TEST_CASE(a_purged_name_starts_afresh_beside_its_old_allocations) {
  run({.count = 2});
  host.cut_off = true;
  must(order("web", job::stop{.purge = true}));
  run({.type = "batch"});
  switch_on(host);
  settle();
  BOOST_TEST(statuses() == (words{"complete", "complete", "running"}));
  BOOST_TEST(head()->version() == 0U);
  BOOST_TEST(head()->summary().at("app").complete() == 0);
}

BOOST_AUTO_TEST_CASE(blocked_work_says_why_and_goes_by_priority) {
  run({.id = "first", .type = "batch", .memory = 3000});
  run({.id = "low", .type = "batch", .memory = 3000, .job = "priority = 10"});
  const auto asked = run({.id = "high", .type = "batch", .memory = 3000, .job = "priority = 90"});
  const auto record = read().find_by_id<pb::Evaluation>(asked.eval_id);
  BOOST_TEST(record->failed_tg_allocs().at("app").dimension_exhausted().at("memory") == 1);
  BOOST_TEST(read().find_by_id<pb::Evaluation>(record->blocked_eval())->status() ==
             pb::EVAL_BLOCKED);
  finish(allocations("first").at(0));
  BOOST_TEST(running("high").size() == 1U);
  BOOST_TEST(head("low")->summary().at("app").queued() == 1);
}

BOOST_AUTO_TEST_CASE(finished_batch_work_stays_done_through_collection) {
  run({.type = "batch", .count = 2});
  finish(allocations().at(0));
  collect_garbage();
  run_for(60s);
  must(order("web", job::evaluate{}));
  BOOST_TEST(statuses() == (words{"complete", "running"}));
}

BOOST_AUTO_TEST_CASE(a_failure_is_rescheduled_after_its_delay_until_attempts_run_out) {
  add_machine("two");
  run({.type = "batch",
       .group = "reschedule {\nattempts = 1\ninterval = \"1h\"\ndelay = \"5s\"\n}"});
  finish(allocations().at(0), true);
  run_for(4900ms);
  BOOST_TEST(head()->status() == pb::JOB_PENDING);
  run_for(200ms);
  BOOST_TEST(allocations().at(1).placement->node_id() != allocations().at(0).placement->node_id());
  finish(allocations().at(1), true);
  BOOST_TEST(head()->status() == pb::JOB_DEAD);
  must(order("web", job::evaluate{.force_reschedule = true}));
  BOOST_TEST(statuses() == (words{"failed", "failed", "running"}));
}

BOOST_AUTO_TEST_CASE(a_rollout_goes_max_parallel_at_a_time_and_can_pause) {
  run({.count = 4, .group = update("max_parallel = 2")});
  run_for(2s);
  run({.count = 4, .release = "b", .group = update("max_parallel = 2")});
  must(steer(job::pause{}));
  run_for(5s);
  BOOST_TEST(running() == (words{"0:v1", "1:v1", "2:v0", "3:v0"}));
  must(steer(job::pause{false}));
  run_for(1100ms);
  BOOST_TEST(running() == (words{"0:v1", "1:v1", "2:v1", "3:v1"}));
  BOOST_TEST(deployment()->status() == pb::DEPLOYMENT_SUCCESSFUL);
  BOOST_TEST(read().find<pb::JobVersion>({"default", "web"}, 2)->job().stable());
}

BOOST_AUTO_TEST_CASE(a_lost_canary_comes_back_beside_the_old_version) {
  run({.count = 2, .group = update("max_parallel = 2")});
  run_for(2s);
  run({.count = 2, .release = "b", .group = update("max_parallel = 2\ncanary = 1")});
  BOOST_TEST(steer(job::promote{}).error().message == "group \"app\" has 0 of 1 canaries healthy");
  add_machine("two");
  switch_off(host);
  run_for(8s);
  BOOST_TEST(running() == (words{"0:v0", "0:v1", "1:v0"}));
  must(steer(job::promote{}));
  BOOST_TEST(running() == (words{"0:v1", "1:v1"}));
}

BOOST_AUTO_TEST_CASE(a_failed_deployment_reverts_to_the_stable_version) {
  const auto rules =
      update("auto_revert = true\nhealthy_deadline = \"3s\"\nprogress_deadline = \"5s\"");
  run({.count = 2, .group = rules + no_reschedule});
  run_for(2s);
  run({.count = 2, .release = "b", .group = rules + no_reschedule});
  const auto doomed = deployment()->id();
  finish(allocations().back(), true);
  run_for(8s);
  BOOST_TEST(read().find_by_id<pb::Deployment>(doomed)->status_description() ==
             "Failed due to progress deadline - rolling back to job version 0");
  BOOST_TEST(running() == (words{"0:v2", "1:v2"}));
  BOOST_TEST(allocations().size() == 4U);  // The one that was never replaced is still the same.
}

BOOST_AUTO_TEST_CASE(any_new_version_gives_a_failed_service_another_start) {
  run({.group = update("") + no_reschedule});
  finish(allocations().at(0), true);
  run({.group = update("max_parallel = 2") + no_reschedule});
  run_for(2s);
  BOOST_TEST(running() == words{"0:v1"});
  BOOST_TEST(deployment()->status() == pb::DEPLOYMENT_SUCCESSFUL);
}

BOOST_AUTO_TEST_CASE(only_a_deployment_that_waits_for_its_first_room_has_no_deadline) {
  const auto held = update("") + "disconnect {\nlost_after = \"10s\"\nreplace = false\n}";
  run({.group = held});
  run({.id = "huge", .memory = 9000, .group = update("")});
  switch_off(host);
  run_for(6s);
  run({.release = "b", .group = held});
  run_for(11min);
  BOOST_TEST(deployment()->status() == pb::DEPLOYMENT_FAILED);
  BOOST_TEST(deployment("huge")->status() == pb::DEPLOYMENT_RUNNING);
}

BOOST_AUTO_TEST_CASE(manual_health_waits_for_an_operator) {
  run({.group = update("health_check = \"manual\"")});
  run_for(5s);
  BOOST_TEST(deployment()->status() == pb::DEPLOYMENT_RUNNING);
  BOOST_TEST(!steer(job::set_health{.healthy = {"unknown"}}));
  must(steer(job::set_health{.healthy = {allocations().at(0).id()}}));
  BOOST_TEST(deployment()->status() == pb::DEPLOYMENT_SUCCESSFUL);
}

BOOST_AUTO_TEST_CASE(a_system_job_rolls_one_node_for_each_stagger) {
  add_machine("two");
  const std::string rules = "update {\nmax_parallel = 1\nstagger = \"3s\"\n}";
  run({.type = "system", .group = rules});
  run({.type = "system", .release = "b", .group = rules});
  run_for(2900ms);
  BOOST_TEST(running() == (words{"0:v0", "0:v1"}));
  run_for(200ms);
  BOOST_TEST(running() == (words{"0:v1", "0:v1"}));
}

BOOST_AUTO_TEST_CASE(a_new_constraint_moves_only_what_it_must) {
  add_machine("blue", 4000, "dc1", "blue");
  run({.count = 2, .group = update("max_parallel = 2")});
  run({.count = 2,
       .job = "constraint {\nattribute = \"${node.class}\"\nvalue = \"blue\"\n}",
       .group = update("max_parallel = 2")});
  BOOST_TEST(running() == (words{"0:v1", "1:v1"}));
  BOOST_TEST(allocations().size() == 3U);
  BOOST_TEST(host.client->running().empty());
}

BOOST_AUTO_TEST_CASE(adding_distinct_hosts_moves_all_but_one_however_many_evaluations_it_takes) {
  run({.count = 3, .group = update("")});
  run_for(2s);
  add_machine("two");
  add_machine("three");
  run({.count = 3, .group = update("") + "constraint { distinct_hosts = true }"});
  run_for(5s);
  BOOST_TEST(running() == (words{"0:v1", "1:v1", "2:v1"}));
  BOOST_TEST(host.client->running().size() == 1U);
}

BOOST_AUTO_TEST_CASE(scaling_keeps_the_lowest_indexes_within_bounds) {
  run({.count = 3, .group = "scaling {\nmin = 1\nmax = 4\n}"});
  BOOST_TEST(refusal("web", scale_to(5)) == "count 5 is above the group's maximum of 4");
  must(order("web", scale_to(1)));
  BOOST_TEST(statuses() == (words{"running", "complete", "complete"}));
  BOOST_TEST(read().find<pb::ScalingHistory>({"default", "web"})->events(0).previous_count() == 3);
}

BOOST_AUTO_TEST_CASE(old_versions_go_unless_something_refers_to_them) {
  for (const auto* release : {"a", "b", "c", "d", "e"}) run({.release = release});
  BOOST_TEST(all<pb::JobVersion>(*this).size() == 5U);
  collect_garbage();
  BOOST_TEST(all<pb::JobVersion>(*this).size() == 3U);
  BOOST_TEST(refusal("web", job::revert{.version = 1}) == "the job has no version 1");
  must(order("web", job::revert{.version = 2}));
  BOOST_TEST(running() == words{"0:v5"});
}

BOOST_AUTO_TEST_CASE(a_plan_predicts_and_changes_nothing) {
  run({.count = 3, .group = update("max_parallel = 2")});
  run_for(2s);
  const auto index = read().index();
  const auto rolled = preview_of({.count = 3, .release = "b", .group = update("max_parallel = 2")});
  BOOST_TEST(rolled.updates.at("app").destructive == 2);
  BOOST_TEST(rolled.updates.at("app").ignore == 1);
  BOOST_TEST(rolled.updates.at("app").stop == 0);
  BOOST_TEST(preview_of({.id = "agent", .type = "system"}).updates.at("app").place == 1);
  BOOST_TEST(preview_of({.id = "huge", .memory = 9000}).failures.contains("app"));
  BOOST_TEST(read().index() == index);
}

BOOST_AUTO_TEST_CASE(a_drain_is_paced_and_leaves_batch_work_until_its_deadline) {
  run({.count = 2, .group = update("") + "migrate { min_healthy_time = \"2s\" }"});
  run({.id = "report", .type = "batch"});
  run({.id = "agent", .type = "system"});
  run_for(2s);
  add_machine("two");
  drain(host, 10s);
  BOOST_TEST(host.client->running().size() == 3U);
  run_for(2100ms);
  BOOST_TEST(host.client->running().size() == 2U);
  run_for(8s);
  BOOST_TEST(host.client->running().empty());
  BOOST_TEST(statuses("report") == (words{"complete", "running"}));
  BOOST_TEST(read().find_by_id<pb::Node>(host.id())->last_drain().status() == "complete");
}

BOOST_AUTO_TEST_CASE(a_disconnected_allocation_takes_its_slot_back) {
  run({.group = "disconnect {\nlost_after = \"1m\"\nreconcile = \"keep_original\"\n}"});
  add_machine("two");
  host.cut_off = true;
  run_for(6s);
  BOOST_TEST(statuses() == (words{"unknown", "running"}));
  switch_on(host);
  run_for(3s);
  BOOST_TEST(statuses() == (words{"running", "complete"}));
}

BOOST_AUTO_TEST_CASE(one_that_must_not_be_replaced_stays_unknown_until_its_node_is_purged) {
  run({.group = "disconnect {\nlost_after = \"10s\"\nreplace = false\n}"});
  add_machine("two");
  switch_off(host);
  run_for(60s);
  BOOST_TEST(statuses() == words{"unknown"});
  must(order(host, node::purge{}));
  BOOST_TEST(statuses() == (words{"lost", "running"}));
}

BOOST_AUTO_TEST_CASE(a_preempted_job_returns_when_there_is_room) {
  run({.memory = 3000, .job = "priority = 10"});
  run({.id = "agent", .type = "system", .memory = 3000, .job = "priority = 90"});
  BOOST_TEST(allocations().at(0).placement->desired_status() == pb::DESIRED_EVICT);
  BOOST_TEST(running("agent").size() == 1U);
  must(order("agent", job::stop{}));
  BOOST_TEST(running() == words{"0:v0"});
}

BOOST_AUTO_TEST_CASE(a_dispatch_is_checked_and_its_token_outlives_a_restart) {
  run({.id = "work",
       .type = "batch",
       .job = "parameterized {\npayload = \"forbidden\"\nmeta_required = [\"who\"]\n}"});
  BOOST_TEST(refusal("work", job::dispatch{}) == "meta key \"who\" is required");
  BOOST_TEST(refusal("work", job::dispatch{.payload = "x"}) == "the job forbids a payload");
  const job::dispatch once{.meta = {{"who", "me"}}, .idempotency_token = "once"};
  const auto child = must(order("work", once)).child_id;
  restart_server();
  BOOST_TEST(must(order("work", once)).child_id == child);
  BOOST_TEST(children("work") == "0 pending, 1 running, 0 dead");
}

BOOST_AUTO_TEST_CASE(a_forced_launch_never_reuses_a_collected_childs_name) {
  run({.id = "tick", .type = "batch", .job = "periodic { cron = \"@yearly\" }"});
  run_for(1500ms);
  const auto first = must(order("tick", job::force_launch{})).child_id;
  finish(allocations(first).at(0));
  collect_garbage();
  BOOST_TEST(!head(first));
  BOOST_TEST(must(order("tick", job::force_launch{})).child_id.starts_with(first + '-'));
}

BOOST_AUTO_TEST_CASE(each_instant_launches_once_across_restarts) {
  run({.id = "tick", .type = "batch", .job = "periodic { cron = \"*/2 * * * * * *\" }"});
  for (int round = 0; round < 20; ++round) {
    run_for(500ms);
    restart_server();
  }
  run_for(500ms);
  BOOST_TEST(children("tick") == "0 pending, 5 running, 0 dead");
  BOOST_TEST(
      must(order("tick", job::force_launch{})).child_id.starts_with("tick/periodic-1893456010-"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::simulation
