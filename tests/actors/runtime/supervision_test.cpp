#include <boost/test/unit_test.hpp>
#include <future>

#include "actors/runtime/reply.hpp"
#include "tests/actors/runtime/stage.hpp"

namespace troupe::runtime::testing {
namespace {

BOOST_FIXTURE_TEST_SUITE(supervision_tree, stage)

BOOST_AUTO_TEST_CASE(a_failure_loses_the_mailbox_but_not_what_is_sent_afterwards) {
  crash("a");
  say("a", "lost");
  run();
  say("a", "kept");
  run(1s);
  BOOST_TEST(seen == (lines{"start a", "start a", "kept"}));
  BOOST_TEST(all->list().at(0).restarts == 1U);
  BOOST_TEST(all->list().at(0).last_failure == "broken");
}

BOOST_AUTO_TEST_CASE(one_that_hibernates_keeps_its_shell_and_timer_but_no_caf_actor) {
  all = supervise<script>(
      actors, {.kind = "sleeper"}, [this] { return std::make_unique<scripted>(seen); },
      when_idle::hibernate);
  const auto before = actors.actors().registry().running();
  all->send("a", [](context& self) { self.wake_at(self.now() + 1s); });
  say("a", "first");
  run();
  BOOST_TEST(actors.actors().registry().running() == before);
  BOOST_TEST(all->find("a").value().messages == 2U);
  say("a", "second");
  run(1s);
  BOOST_TEST(all->kill("a"));
  run(1s);
  BOOST_TEST(seen == (lines{"start a", "first", "second", "timer a", "start a"}));
}

BOOST_AUTO_TEST_CASE(those_that_hibernate_share_a_few_caf_actors_and_no_failure) {
  all = supervise<script>(
      actors, {.kind = "sleeper"}, [this] { return std::make_unique<scripted>(seen); },
      when_idle::hibernate);
  const auto before = actors.actors().registry().running();
  for (int number = 0; number < 64; ++number) all->wake(std::to_string(number));
  run();
  BOOST_TEST(actors.actors().registry().running() == before + 2);
  seen.clear();
  crash("0");
  run(1s);
  for (const auto* key : {"1", "2", "0"}) {
    all->send(key, [this](context& self) { seen.push_back("in " + self.key()); });
    run();
  }
  BOOST_TEST(seen == (lines{"start 0", "in 1", "in 2", "in 0"}));
  BOOST_TEST(all->totals().restarts == 1U);
}

BOOST_AUTO_TEST_CASE(a_shell_catches_up_once_for_all_that_had_queued) {
  struct gatherer final : shell<script> {
    explicit gatherer(lines& seen) : seen(seen) {}
    void start(context& /*self*/) override {}
    void receive(context& self, script& message) override { message(self); }
    void timer_fired(context& /*self*/) override {}
    void caught_up(context& /*self*/) override { seen.emplace_back("caught up"); }
    lines& seen;
  };
  all = supervise<script>(actors, {.kind = "gatherer"},
                          [this] { return std::make_unique<gatherer>(seen); });
  say("a", "one");
  say("a", "two");
  all->wake("a");  // The last in the mailbox is not for the shell.
  run();
  say("a", "three");
  run();
  BOOST_TEST(seen == (lines{"one", "two", "caught up", "three", "caught up"}));
}

BOOST_AUTO_TEST_CASE(a_later_decision_takes_back_a_wish_to_retire) {
  all->send("a", [](context& self) {
    self.retire();
    self.wake_at(std::nullopt);
  });
  run();
  BOOST_TEST(all->list().size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_restart_waits_for_the_gate) {
  gate_closed = true;
  all->wake("a");
  run();
  BOOST_TEST(all->kill("a"));
  run(1s);
  BOOST_TEST(seen == lines{"start a"});
  open_gate();
  BOOST_TEST(seen == (lines{"start a", "start a"}));
}

BOOST_AUTO_TEST_CASE(a_caller_hears_of_a_command_lost_in_a_failure) {
  std::optional<fault> heard;
  crash("a");
  all->send("a", [answer = reply<int>([&](auto outcome) { heard = outcome.error().kind; })](
                     context&) { answer(1); });
  run();
  BOOST_TEST((heard == fault::unavailable));
}

BOOST_AUTO_TEST_CASE(one_that_keeps_failing_is_quarantined_while_the_rest_go_on) {
  for (int round = 0; round < 10; ++round) {
    crash("a");
    run(3s);
  }
  BOOST_TEST(all->list().at(0).quarantined);
  seen.clear();
  say("a", "dropped");
  say("b", "served");
  run(1min);
  BOOST_TEST(seen == (lines{"start b", "served", "start a"}));
  BOOST_TEST(!all->list().at(0).quarantined);
}

BOOST_AUTO_TEST_CASE(an_actor_retires_only_with_nothing_unread) {
  gate_closed = true;
  all->send("a", [](context& self) { self.retire(); });
  run();
  say("a", "in time");
  open_gate();
  BOOST_TEST(seen == (lines{"start a", "in time"}));
  BOOST_TEST(all->list().size() == 1U);
  all->send("a", [](context& self) { self.retire(); });
  all->wake("a");
  run();
  BOOST_TEST(all->list().empty());
}

BOOST_AUTO_TEST_CASE(a_timer_replaces_the_one_before) {
  all->send("a", [](context& self) { self.wake_at(self.now() + 1s); });
  all->send("a", [](context& self) { self.wake_at(self.now() + 5s); });
  run(4s);
  BOOST_TEST(seen == lines{"start a"});
  run(1h);
  BOOST_TEST(seen == (lines{"start a", "timer a"}));
}

BOOST_AUTO_TEST_CASE(real_threads_restart_a_failed_actor) {
  std::promise<void> failed;
  std::promise<void> served;
  system real;
  const auto threaded = supervise<script>(
      real, {.kind = "test", .on_failure = [&](const auto&) { failed.set_value(); }},
      [this] { return std::make_unique<scripted>(seen); });
  threaded->send("a", [](context&) { throw std::runtime_error("broken"); });
  failed.get_future().wait();
  threaded->send("a", [&](context&) { served.set_value(); });
  served.get_future().wait();
  BOOST_TEST(seen == (lines{"start a", "start a"}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::runtime::testing
