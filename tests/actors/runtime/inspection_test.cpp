#include <boost/test/unit_test.hpp>
#include <set>

#include "actors/runtime/trace.hpp"
#include "tests/actors/runtime/stage.hpp"

namespace troupe::runtime::testing {
namespace {

struct heartbeat {};
struct drain {};
struct purge_all {};
struct command {
  std::variant<drain, purge_all> action;
};
using word = std::variant<heartbeat, command>;

// A command changes its state.
class sentry final : public shell<word> {
 public:
  void start(context& /*self*/) override {}
  void timer_fired(context& /*self*/) override {}
  void receive(context& /*self*/, word& heard) override {
    if (std::holds_alternative<command>(heard)) draining_ = !draining_;
  }
  standing glance() const override {
    return draining_ ? standing{"draining", "its tenants"} : standing{"ready"};
  }

 private:
  bool draining_ = false;
};

struct watched : stage {
  std::shared_ptr<directory<word>> sentries =
      supervise<word>(actors, {.kind = "sentry"}, [] { return std::make_unique<sentry>(); });

  lines history() const {
    lines told;
    const auto status = sentries->find("a").value();
    for (const auto& each : status.recent) {
      told.push_back(fmt::format("{} x{} {}", each.message, each.times, each.became));
    }
    return told;
  }

  // Each step comes as "CAUSE>KEY", by the keys of their actors.
  std::shared_ptr<void> follow(const std::string& key, lines& into) const {
    return actors.traces().follow(
        [key](auto /*kind*/, auto other) { return other == key; },
        [&into, keys = std::map<std::uint64_t, std::string>()](const trace_step& step) mutable {
          keys[step.number] = step.key;
          into.push_back((step.cause == 0 ? "" : keys.at(step.cause)) + '>' + step.key);
        });
  }

  // Each letter is an actor, which passes the rest on.
  void relay(const std::string& route) {
    if (route.empty()) return;
    all->send(route.substr(0, 1), [this, route](context&) { relay(route.substr(1)); });
  }
};

BOOST_FIXTURE_TEST_SUITE(inspection, watched)

BOOST_AUTO_TEST_CASE(messages_are_named_by_type_and_repeats_are_counted) {
  for (int i = 0; i < 5; ++i) sentries->send("a", heartbeat{});
  sentries->send("a", command{purge_all{}});
  run();
  BOOST_TEST(history() == (lines{"heartbeat x1 ready", "heartbeat x4 ", "purge all x1 draining"}),
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_transition_outlasts_any_amount_of_chatter) {
  sentries->send("a", command{drain{}});
  for (int i = 0; i < 100; ++i) {
    sentries->send("a", heartbeat{});
    sentries->wake("a");
  }
  run();
  BOOST_TEST(history().size() == 24U);
  BOOST_TEST(history().front() == "drain x1 draining");
}

BOOST_AUTO_TEST_CASE(a_wait_is_dated_from_when_it_began) {
  run(10s);
  const auto began = actors.now();
  sentries->send("a", command{drain{}});
  run(1min);
  sentries->send("a", heartbeat{});
  run();
  const auto status = sentries->find("a").value();
  BOOST_TEST(status.waits_for == "its tenants");
  BOOST_TEST((status.waiting_since == began));
}

BOOST_AUTO_TEST_CASE(the_rate_follows_recent_messages) {
  for (int i = 0; i < 600; ++i) {
    sentries->send("a", heartbeat{});
    run(100ms);
  }
  BOOST_TEST(sentries->find("a")->rate == 10.0, boost::test_tools::tolerance(0.05));
  run(1min);
  BOOST_TEST(sentries->find("a")->rate < 0.01);
}

BOOST_AUTO_TEST_CASE(figures_and_history_go_on_across_a_restart) {
  sentries->send("a", heartbeat{});
  run();
  sentries->kill("a");
  run(1s);
  BOOST_TEST(
      history() == (lines{"heartbeat x1 ready", "restart request x1 crashed", "wake x1 ready"}),
      boost::test_tools::per_element());
  BOOST_TEST(sentries->find("a")->messages == 3U);
}

BOOST_AUTO_TEST_CASE(totals_agree_with_a_recount_through_failures) {
  const auto check = [&](std::uint64_t mailbox) {
    std::uint64_t counted = 0;
    all->visit([&](const actor_status& each) { counted += each.mailbox; });
    BOOST_TEST(counted == mailbox);
    BOOST_TEST(all->totals().mailbox == mailbox);
  };
  crash("a");
  say("a", "lost");
  say("b", "heard");
  check(3);
  run();
  check(0);
  say("a", "parked");
  check(1);
  run(1s);
  check(0);
  BOOST_TEST(all->totals().actors == 2U);
  BOOST_TEST(all->totals().restarts == 1U);
}

BOOST_AUTO_TEST_CASE(a_quarantined_actor_is_revived_once) {
  for (int round = 0; round < 10; ++round) {
    crash("a");
    run(3s);
  }
  BOOST_TEST(all->totals().quarantined == 1U);
  seen.clear();
  BOOST_TEST(all->revive("a"));
  run();
  BOOST_TEST(all->totals().quarantined == 0U);
  BOOST_TEST(!all->revive("a"));
  run(5min);
  BOOST_TEST(seen == lines{"start a"});
}

BOOST_AUTO_TEST_CASE(a_visit_sees_each_actor_once_while_more_arrive) {
  constexpr int at_first = 600;
  for (int i = 0; i < at_first; ++i) all->wake("old" + std::to_string(i));
  std::multiset<std::string> met;
  int added = 0;
  all->visit([&](const actor_status& each) {
    if (each.key.starts_with("old")) met.insert(each.key);
    for (int i = 0; i < 5 && added < 3000; ++i) all->wake(std::to_string(++added));
  });
  BOOST_TEST(met.size() == std::size_t{at_first});
  BOOST_TEST(std::set(met.begin(), met.end()).size() == met.size());
}

BOOST_AUTO_TEST_CASE(a_trace_has_what_its_subject_causes_and_nothing_else) {
  lines of_b;
  lines of_c;
  const auto first = follow("b", of_b);
  const auto second = follow("c", of_c);
  relay("abcd");
  relay("xd");
  run();
  BOOST_TEST(of_b == (lines{">b", "b>c", "c>d"}));
  BOOST_TEST(of_c == (lines{">c", "c>d"}));
}

BOOST_AUTO_TEST_CASE(a_trace_does_not_inherit_the_chains_of_one_that_ended) {
  lines earlier;
  lines later;
  auto trace = follow("a", earlier);
  relay("abc");
  actors.run_one();
  trace = nullptr;
  trace = follow("z", later);
  run();
  BOOST_TEST(earlier == lines{">a"});
  BOOST_TEST(later.empty());
}

BOOST_AUTO_TEST_CASE(only_so_many_traces_are_on_at_once) {
  std::vector<std::shared_ptr<void>> held;
  while (auto one_more = follow("a", seen)) held.push_back(std::move(one_more));
  BOOST_TEST(held.size() == tracer::most_traces);
  held.pop_back();
  BOOST_TEST(follow("a", seen) != nullptr);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::runtime::testing
