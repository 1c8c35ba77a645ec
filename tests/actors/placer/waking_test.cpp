// Standing demands: no wake-up is missed, none is wasted and none loops.
#include <boost/test/unit_test.hpp>
#include <set>

#include "state/invariants.hpp"
#include "tests/actors/placer/cluster.hpp"

namespace troupe::placer::testing {
namespace {

constexpr const char* port_80 = R"("Networks":[{"ReservedPorts":[{"Value":80}]}])";
constexpr const char* apart = R"("Constraints":[{"Operand":"distinct_hosts"}])";

// Jobs that come, change and go at random, and that ask again only when woken.
struct random_cluster : cluster {
  int pick(int count) { return static_cast<int>(random.next() % count); }

  void submit(const std::string& name) {
    const std::array<std::string, 5> extras = {
        "", "", port_80, apart,
        R"("Constraints":[{"Operand":"distinct_property","LTarget":"${meta.rack}"}])"};
    if (!shapes.contains(name) || pick(2) == 0) {
      shapes[name] = {.count = pick(4),
                      .memory = 100 * (1 + pick(7)),
                      .job = fmt::format(R"("Priority":{})", 10 + (20 * (name.back() - '0'))),
                      .group = extras.at(pick(extras.size()))};
      for (const auto& id : running(name)) outdated.insert(id);
    }
    evaluate(name);
  }

  names running(const std::string& name) const {
    names found;
    for (const auto& [id, each] : live) {
      if (each->job_id() == name && each->desired_status() == pb::DESIRED_RUN) found.push_back(id);
    }
    return found;
  }

  request wishes(const std::string& name) const {
    request asked = job(name, shapes.at(name));
    auto& asks = asked.groups[0].asks;
    for (const auto& id : running(name)) {
      const auto open = std::ranges::find(asks, "", &ask::replaces);
      if (open == asks.end()) {
        asked.stopping.push_back(id);
      } else if (outdated.contains(id)) {
        open->replaces = id;
      } else {
        asks.erase(open);
      }
    }
    return asked;
  }

  void evaluate(const std::string& name) {
    asked_for[name] = wishes(name);
    const auto given = run(asked_for[name]);
    auto& asks = asked_for[name].groups[0].asks;
    for (auto each = given.grants.rbegin(); each != given.grants.rend(); ++each) {
      asks.erase(asks.begin() + each->ask);
    }
  }

  // As on a client, an allocation ends only after those that it waits for.
  void finish_if_free(const std::string& id) {
    const auto is_live = [&](const std::string& other) { return live.contains(other); };
    if (std::ranges::none_of(live.at(id)->waits_for(), is_live)) finish(id);
  }

  void act() {
    const int action = pick(10);
    if (action < 2) {
      node(std::to_string(pick(4)),
           fmt::format(R"("Meta":{{"rack":"{}"}},"SchedulingEligibility":"{}")", pick(3),
                       pick(4) == 0 ? "ineligible" : "eligible"));
    } else if (action < 6 || live.empty()) {
      submit(fmt::format("job{}", pick(5)));
    } else {
      finish_if_free(std::next(live.begin(), pick(static_cast<int>(live.size())))->first);
    }
  }

  void settle() {
    for (int rounds = 0; !woken.empty() || finish_one_stopping(); ++rounds) {
      BOOST_REQUIRE_MESSAGE(rounds < 200, "wake-ups loop");
      for (const auto& name : take_woken()) evaluate(name);
    }
  }

  bool finish_one_stopping() {
    const std::size_t before = live.size();
    for (const auto& [id, each] : std::map(live)) {
      if (each->desired_status() != pb::DESIRED_RUN && live.size() == before) finish_if_free(id);
    }
    return live.size() != before;
  }

  void check_that_no_sleeper_fits() {
    for (auto [name, asked] : asked_for) {
      asked.dry_run = true;
      BOOST_REQUIRE_MESSAGE(ask_only(asked).grants.empty(), name << " fits but was not woken");
    }
  }

  void check_capacity(const state::testing::stored& copy) const {
    state::change put;
    for (const auto& [id, each] : nodes) put.put(*each);
    for (const auto& [id, each] : live) put.put(*each);
    copy.commit(put);
    for (const auto& each : state::verify(copy.records->read(), state::settled::no)) {
      BOOST_REQUIRE_MESSAGE(each.number != 6, each.message);
    }
    state::change erase;
    for (const auto& [id, each] : live) erase.erase(each);
    copy.commit(erase);
  }

  std::map<std::string, job_shape> shapes;
  std::map<std::string, request> asked_for;  // What each job's last request left unmet.
  std::set<std::string> outdated;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(waking_suite, cluster)

BOOST_AUTO_TEST_CASE(room_wakes_as_many_as_fit_by_priority_then_arrival) {
  run(job("huge", {.memory = 2000}));
  for (const auto* name : {"z", "y", "x"}) run(job(name, {.memory = 400}));
  run(job("z", {.memory = 400}));
  run(job("urgent", {.memory = 500, .job = R"("Priority":90)"}));
  run(job("small", {.memory = 100}));
  node("a");
  BOOST_TEST(take_woken() == (names{"urgent", "z", "small"}));
  run(job("urgent", {.memory = 500}));
  BOOST_TEST(take_woken().empty());
  send(withdraw{{"default", "z"}});
  BOOST_TEST(take_woken() == names{"y"});
  run(job("y", {.memory = 3000}));
  BOOST_TEST(take_woken() == names{"x"});
}

BOOST_AUTO_TEST_CASE(room_is_kept_for_a_woken_job_of_a_higher_priority) {
  const job_shape urgent{.memory = 600, .job = R"("Priority":90)"};
  run(job("urgent", urgent));
  node("a");
  BOOST_TEST(take_woken() == names{"urgent"});
  BOOST_TEST(run(job("late", {.count = 2, .memory = 400})).unplaced == 1);
  BOOST_TEST(run(job("urgent", urgent)).unplaced == 0);
  BOOST_TEST(take_woken().empty());
}

BOOST_AUTO_TEST_CASE(kept_room_that_goes_unused_wakes_the_job_that_it_was_kept_from) {
  run(job("urgent", {.memory = 600, .job = R"("Priority":90)"}));
  node("a");
  BOOST_TEST(take_woken() == names{"urgent"});
  BOOST_TEST(run(job("late", {.memory = 600})).unplaced == 1);
  send(withdraw{{"default", "urgent"}});
  BOOST_TEST(take_woken() == names{"late"});
  BOOST_TEST(run(job("late", {.memory = 600})).unplaced == 0);
}

BOOST_AUTO_TEST_CASE(a_freed_port_wakes_one_waiter) {
  node("a");
  const auto holder = run_one(job("first", {.group = port_80}));
  const auto bystander = run_one(job("bystander"));
  run(job("second", {.group = port_80}));
  run(job("third", {.memory = 50, .group = port_80}));
  finish(bystander);
  stop(holder);
  BOOST_TEST(take_woken().empty());
  finish(holder);
  BOOST_TEST(take_woken() == names{"second"});
}

BOOST_AUTO_TEST_CASE(a_dropped_plan_wakes_others_but_not_its_own_job) {
  node("a");
  ask_only(job("greedy", {.count = 2, .memory = 600}));
  run(job("other", {.memory = 600}));
  send(release{"greedy"});
  BOOST_TEST(take_woken() == names{"other"});
}

BOOST_AUTO_TEST_CASE(a_distinct_demand_wakes_for_its_own_allocations_and_new_nodes_alone) {
  node("a");
  const auto own = run_one(job("web", {.count = 2, .group = apart}));
  finish(run_one(job("other")));
  BOOST_TEST(take_woken().empty());
  stop(own);
  BOOST_TEST(take_woken() == names{"web"});
  run(job("web", {.count = 2, .group = apart}));
  node("b");
  BOOST_TEST(take_woken() == names{"web"});
}

BOOST_AUTO_TEST_CASE(a_follower_wakes_for_nodes_that_concern_it) {
  auto asked = everywhere(job("agent", {.job = R"("Datacenters":["dc1"])"}));
  asked.follow_nodes = true;
  run(asked);
  node("far", R"("Datacenter":"dc2")");
  BOOST_TEST(take_woken().empty());
  node("a");
  node("b");
  BOOST_TEST(take_woken() == names{"agent"});
  asked.groups[0].covered_nodes = {"a"};
  BOOST_TEST(nodes_of(run(asked)) == names{"b"});
  tell(*nodes.at("a"));
  BOOST_TEST(take_woken().empty());
  node("a", R"("Datacenter":"dc2")");
  BOOST_TEST(take_woken() == names{"agent"});
}

BOOST_AUTO_TEST_CASE(an_older_attempt_and_a_dry_run_leave_the_demand_alone) {
  auto asked = job("web");
  asked.attempt = 2;
  run(asked);
  auto stale = job("web", {.count = 0});
  run(stale);
  stale.attempt = 3;
  stale.dry_run = true;
  run(stale);
  node("a");
  BOOST_TEST(take_woken() == names{"web"});
}

BOOST_AUTO_TEST_CASE(a_preemptor_wakes_when_allowed_and_when_a_victim_is_committed) {
  node("a");
  pb::Placement low =
      ask_only(job("low", {.memory = 900, .job = R"("Priority":1)"})).grants[0].placement;
  run(job("urgent", {.memory = 500}));
  configure(R"("PreemptionConfig":{"ServiceSchedulerEnabled":true})");
  BOOST_TEST(take_woken() == names{"urgent"});
  BOOST_TEST(run(job("urgent", {.memory = 500})).unplaced == 1);
  tell(low);
  BOOST_TEST(take_woken() == names{"urgent"});
}

BOOST_FIXTURE_TEST_CASE(random_histories_overcommit_nothing_and_strand_nobody,
                        state::testing::stored) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      random_cluster world;
      world.random = seeded_entropy(seed);
      if (seed % 2 == 1) world.configure(R"("PreemptionConfig":{"ServiceSchedulerEnabled":true})");
      for (int turn = 1; turn <= 100; ++turn) {
        world.act();
        if (turn % 5 != 0) continue;
        world.check_capacity(*this);
        world.settle();
        world.check_that_no_sleeper_fits();
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace troupe::placer::testing
