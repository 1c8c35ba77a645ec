// What the leader does differently when much happens at once.
#include <set>

#include "tests/actors/leader/lab.hpp"

namespace troupe::simulation {
namespace {

BOOST_FIXTURE_TEST_SUITE(crowds, lab)

BOOST_AUTO_TEST_CASE(assignments_for_many_nodes_wait_only_while_more_keep_coming) {
  constexpr std::size_t nodes = 20;  // So the herald rests for 80 ms, or until a lull of 20.
  for (std::size_t number = 0; number < nodes; ++number) add_machine(std::to_string(number));
  const auto starts_at_once = [&](const std::string& id) {
    run({.id = id, .type = "system", .memory = 10});
    return running(id).size() == nodes;
  };
  BOOST_TEST(starts_at_once("first"));
  BOOST_TEST(!starts_at_once("second"));
  run_for(20ms);
  BOOST_TEST(running("second").size() == nodes);

  for (const auto* id : {"a", "b", "c", "d", "e"}) {
    BOOST_TEST(!starts_at_once(id));
    BOOST_TEST(running("a").empty());
    run_for(16ms);
  }
  BOOST_TEST(running("a").size() == nodes);
  BOOST_TEST(running("e").size() == nodes);

  run_for(20ms);
  BOOST_TEST(starts_at_once("after-a-lull"));
}

BOOST_AUTO_TEST_CASE(more_jobs_than_may_evaluate_at_once_are_repaired_though_their_actors_fail) {
  constexpr int jobs = 100;
  auto& doomed = add_machine("doomed");
  for (int number = 0; number < jobs; ++number) run({.id = std::to_string(number), .memory = 10});
  run_for(11s);
  auto& spare = add_machine("spare");
  switch_off(doomed);

  // Each that holds a pass or waits for one fails once.
  std::set<std::string> failed;
  for (const auto end = now() + 10s; step() || pass_time(end);) {
    for (const auto& each : actors_of("job")) {
      if (!each.waits_for.starts_with("its ") || !failed.insert(each.key).second) continue;
      kill("job", each.key);
    }
  }
  BOOST_TEST(failed.size() == std::size_t{jobs});
  BOOST_TEST(spare.client->running().size() == std::size_t{jobs});
  check(state::settled::yes);
}

BOOST_AUTO_TEST_CASE(reports_that_have_queued_up_share_a_write_of_their_jobs_head) {
  add_machine("one");
  int heads = 0;
  on_applied = [&](auto applied) {
    for (const auto& change : applied) {
      for (const auto& fact : change.facts()) {
        heads += std::holds_alternative<state::shared<pb::JobHead>>(fact.value) ? 1 : 0;
      }
    }
  };
  run({.count = 200, .memory = 10});
  on_applied = nullptr;
  BOOST_TEST(head()->summary().at("app").running() == 200);
  BOOST_TEST(heads < 50);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::simulation
