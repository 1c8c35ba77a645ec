// The five failures that Troupe exists to rule out. docs/guarantees.md describes them.
#include <cmath>

#include "state/encoded.hpp"
#include "tests/actors/leader/lab.hpp"

namespace troupe::simulation {
namespace {

BOOST_FIXTURE_TEST_SUITE(incidents, lab)

BOOST_AUTO_TEST_CASE(stuck_in_pending_a_sticky_update_under_forced_collection) {
  add_machine("one", 150);  // Room for one, so that each update must take over from the last.
  const auto sticky = update("") + "ephemeral_disk {\nsticky = true\nmigrate = true\n}\n" +
                      "network {\nport \"http\" { static = 9093 }\n}";
  for (int version = 0; version < 10; ++version) {
    const auto spec = job_from(hcl({.release = std::to_string(version), .group = sticky}));
    server().send({"default", "web"}, job::command{job::submit{.job = spec}, {}});
    for (int steps = 0; steps < 200 && step(); ++steps) {
      if (steps % 20 == version) server().collect_garbage({});
    }
    run_for(2s);
    BOOST_TEST(running() == words{fmt::format("0:v{}", version)});
    BOOST_TEST(allocations().back().placement->previous_allocation().empty() == (version == 0));
  }
}

BOOST_AUTO_TEST_CASE(stuck_in_pending_a_dispatch_to_a_node_that_has_died) {
  auto& doomed = add_machine("doomed");
  run({.id = "work", .type = "batch", .job = "parameterized {}"});
  switch_off(doomed);
  const auto child = must(order("work", job::dispatch{})).child_id;
  BOOST_TEST(statuses(child) == words{"pending"});
  add_machine("spare");
  run_for(6s);
  BOOST_TEST(statuses(child) == (words{"lost", "running"}));
  switch_on(doomed);
  run_for(1s);
  BOOST_TEST(doomed.client->running().empty());
}

BOOST_AUTO_TEST_CASE(children_miscounted_and_never_collected) {
  auto& host = add_machine("one");
  run({.id = "tick",
       .type = "batch",
       .job = "periodic {\ncron = \"* * * * * *\"\ntime_zone = \"Europe/Moscow\"\nprohibit_overlap "
              "= true\n}"});
  run_for(150s);
  BOOST_TEST(children("tick") == "0 pending, 1 running, 0 dead");
  host.client->finish(host.client->running().at(0), false);
  settle();
  BOOST_TEST(children("tick") == "0 pending, 0 running, 1 dead");

  // Reports of the finished allocation keep coming, and do not make it any younger.
  const auto last_report = host.sent_reports.back();
  for (int second = 0; second < 26; ++second) {
    BOOST_TEST(all<pb::JobHead>(*this).size() == 2U);
    auto again = last_report;
    again.mutable_reports(0)->set_sequence(again.reports(0).sequence() + second);
    host.line->up.push_back(again);
    run_for(second < 25 ? 990ms : 2s);
  }
  BOOST_TEST(all<pb::JobHead>(*this).size() == 1U);
  BOOST_TEST(children("tick") == "0 pending, 0 running, 1 dead");
}

BOOST_AUTO_TEST_CASE(children_of_a_purged_parent_do_not_count_for_the_next) {
  add_machine("one");
  const recipe parent{.id = "work", .type = "batch", .job = "parameterized {}"};
  run(parent);
  const auto child = must(order("work", job::dispatch{})).child_id;
  must(order("work", job::stop{.purge = true}));
  run(parent);
  finish(allocations(child).at(0));
  BOOST_TEST(children("work") == "0 pending, 0 running, 0 dead");
}

BOOST_AUTO_TEST_CASE(a_reply_that_was_not_json) {
  add_machine("shunned", 4000, "dc2");
  run({.count = 2, .job = R"(spread {
         attribute = "${node.datacenter}"
         target "dc1" { percent = 100 }
         target "dc2" { percent = 0 }
       })"});
  BOOST_TEST(running().size() == 2U);
  for (const auto& member : allocations()) {
    const auto scored = state::metrics_of(*member.placement).score_meta_data().at(0);
    BOOST_TEST(std::isfinite(scored.norm_score()));
    BOOST_TEST(std::isfinite(scored.scores().at("allocation-spread")));
    BOOST_TEST(json::pretty(json::encode(*member.placement)).has_value());
  }
}

BOOST_AUTO_TEST_CASE(one_index_held_twice) {
  auto& first = add_machine("first", 20'000);
  auto& second = add_machine("second", 20'000);
  add_machine("third", 20'000);
  run({.count = 50, .group = update("max_parallel = 50")});
  run_for(2s);
  run({.count = 50, .release = "b", .group = update("max_parallel = 5\ncanary = 4")});
  pb::DrainStrategy forced;
  forced.set_deadline(-1);
  must(order(first, node::set_drain{.strategy = forced}));
  run_for(2s);
  must(steer(job::promote{}));
  switch_off(second);
  run_for(40s);

  words expected;
  for (int index = 0; index < 50; ++index) expected.push_back(fmt::format("{}:v1", index));
  std::ranges::sort(expected);
  BOOST_TEST(running() == expected);
}

BOOST_AUTO_TEST_CASE(running_on_dead_nodes) {
  auto& blue = add_machine("blue");
  run({.type = "system"});
  auto& green = add_machine("green");
  settle();
  switch_off(blue);
  run_for(6s);
  BOOST_TEST(statuses() == (words{"lost", "running"}));
  BOOST_TEST(allocations().back().placement->node_id() == green.id());
  BOOST_TEST(head()->summary().at("app").running() == 1);
  collect_garbage();
  BOOST_TEST(all<pb::Node>(*this).size() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::simulation
