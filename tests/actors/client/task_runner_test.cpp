#include "actors/client/task_runner/logic.hpp"
#include "state/base/seeded_entropy.hpp"
#include "tests/actors/client/workload.hpp"

#include <boost/test/unit_test.hpp>

namespace troupe::client::task_runner {
namespace {

using namespace std::chrono_literals;
using namespace testing;
using drivers::run_phase;

struct one_task {
  pb::Task task = from_text<pb::Task>(R"(name: "main" kill_timeout: 3000000000)");
  pb::RestartPolicy policy = from_text<pb::RestartPolicy>(
      R"(attempts: 1 delay: 4000000000 interval: 60000000000 mode: "fail")");
  order ordered{.wanted = want::run};
  bool runs_once = false;
  std::string boot = "first";
  instant now = instant(1000h);
  seeded_entropy random{1};
  preparation prepared;
  pb::LocalDemands demands;
  runner self = resume({}, 0);
  step last;

  // Gives the calls that the event leads to.
  std::string after(const event& happened) {
    last = decide(self, happened,
                  {.task = task,
                   .policy = policy,
                   .ordered = ordered,
                   .runs_once = runs_once,
                   .max_kill_timeout = 30s,
                   .boot_id = boot,
                   .now = now,
                   .random = random,
                   .prepared = prepared,
                   .demands = demands});
    constexpr std::array names{"none", "store",   "start",   "adopt",  "wait",
                               "stop", "destroy", "prepare", "follow", "signal"};
    std::string calls;
    for (const auto& made : last.requests) calls += names.at(static_cast<std::size_t>(made.kind));
    return calls;
  }
  std::string later(duration delay) {
    now += delay;
    return after(look{});
  }
  std::string durable() { return after(stored{self.store_ticket}); }
  std::string found(drivers::run_state state) {
    state.started_at = state.finished_at = now;
    return after(answered{.ticket = self.driver_ticket, .state = state});
  }
  std::string exits(int code) { return found({.phase = run_phase::exited, .exit_code = code}); }
  void launch() {
    BOOST_TEST(durable() == "start");
    BOOST_TEST(found({.phase = run_phase::running}) == "wait");
  }
  void run() {
    BOOST_TEST(after(look{}) == "store");
    launch();
  }
  std::string demand(pb::DemandKind kind, std::uint64_t run = 1) {
    auto& asked = *demands.add_open();
    asked.set_number(demands.open_size());
    asked.set_run(run);
    asked.set_kind(kind);
    asked.set_event_type("Asked");
    return after(look{});
  }
  std::string crash() {
    self = resume(self.record, self.last_ticket + 100);
    return after(look{});
  }
  const pb::TaskState& state() const { return self.record.state(); }
  std::string story() const { return story_of(state()); }
  wait waiting() const { return last.waiting.value_or(wait{}); }
};

BOOST_FIXTURE_TEST_SUITE(task_decisions, one_task)

BOOST_AUTO_TEST_CASE(a_held_task_says_why) {
  ordered = {.reason = "a reason"};
  BOOST_TEST(after(look{}).empty());
  BOOST_TEST(waiting().reason == "a reason");
  BOOST_TEST(story() == "Received");
}

BOOST_AUTO_TEST_CASE(a_batch_task_ends_with_its_first_success) {
  runs_once = true;
  run();
  BOOST_TEST(!last.wake_at);
  BOOST_TEST(exits(0) == "destroy");
  BOOST_TEST(story() == "Received,Task Setup,Started,Terminated");
  BOOST_TEST((state().state() == pb::TASK_DEAD && !state().failed()));
  BOOST_TEST(crash().empty());
}

BOOST_AUTO_TEST_CASE(services_and_sidecars_restart_even_after_success) {
  for (const bool sidecar : {false, true}) {
    self = resume({}, 0);
    runs_once = sidecar;
    if (sidecar) merge_text(task, R"(lifecycle {hook: "prestart" sidecar: true})");
    run();
    exits(0);
    BOOST_TEST(state().restarts() == 1);
  }
}

BOOST_AUTO_TEST_CASE(the_policy_delays_restarts_and_then_fails_the_task) {
  run();
  BOOST_TEST(exits(7).empty());
  BOOST_TEST((last.wake_at >= now + 4s && last.wake_at <= now + 5s));
  BOOST_TEST(later(3s).empty());
  BOOST_TEST(crash().empty());
  BOOST_TEST(later(2s) == "store");
  launch();
  exits(7);
  BOOST_TEST(story() ==
             "Received,Task Setup,Started,Terminated,Restarting,Started,Terminated,Not Restarting");
  BOOST_TEST((state().failed() && state().restarts() == 1));
}

BOOST_AUTO_TEST_CASE(attempts_return_with_each_interval_and_ten_events_are_kept) {
  run();
  for (int round = 0; round < 5; ++round) {
    now += 61s;
    exits(1);
    BOOST_TEST(later(5s) == "store");
    launch();
  }
  BOOST_TEST(state().events_size() == 10);
  policy.set_mode("delay");
  exits(1);
  BOOST_TEST((last.wake_at == now + 55s && !state().failed()));
}

BOOST_AUTO_TEST_CASE(only_a_recoverable_refusal_is_tried_again) {
  after(look{});
  durable();
  found({.phase = run_phase::refused, .message = "busy \xff", .recoverable = true});
  later(5s);
  durable();
  policy.set_attempts(9);
  found({.phase = run_phase::refused});
  BOOST_TEST(story() ==
             "Received,Task Setup,Driver Failure,Restarting,Driver Failure,Not Restarting");
  BOOST_TEST(pb::LocalTask().ParseFromString(self.record.SerializeAsString()));
}

BOOST_AUTO_TEST_CASE(a_stop_waits_out_both_delays_and_is_stored_before_the_signal) {
  task.set_shutdown_delay(2'000'000'000);
  run();
  ordered = {.wanted = want::stop, .not_before = now + 1s};
  BOOST_TEST(after(look{}).empty());
  BOOST_TEST((waiting().until == now + 3s));
  BOOST_TEST(later(3s) == "store");
  BOOST_TEST(durable() == "stop");
  BOOST_TEST((last.requests.at(0).grace == 3s));
  BOOST_TEST(later(13s) == "stop");
  exits(130);
  BOOST_TEST(story().ends_with("Waiting for shutdown delay,Killing,Terminated,Killed"));
  BOOST_TEST((state().state() == pb::TASK_DEAD && !state().failed()));
}

BOOST_AUTO_TEST_CASE(a_failing_disk_holds_up_a_start_but_not_a_stop) {
  after(look{});
  BOOST_TEST(later(1h).empty());
  BOOST_TEST(!waiting().reason.empty());
  launch();
  ordered.wanted = want::stop;
  BOOST_TEST(after(look{}) == "store");
  BOOST_TEST(later(2s) == "stop");
}

BOOST_AUTO_TEST_CASE(a_stop_that_overtakes_the_start_starts_nothing) {
  after(look{});
  const auto ticket = self.store_ticket;
  ordered.wanted = want::stop;
  after(look{});
  BOOST_TEST(after(stored{ticket}).empty());
  BOOST_TEST((state().state() == pb::TASK_DEAD));
}

BOOST_AUTO_TEST_CASE(a_stop_goes_on_after_a_crash_with_the_time_that_is_left) {
  run();
  ordered.wanted = want::stop;
  after(look{});
  now += 1s;
  ordered = {};
  BOOST_TEST(crash() == "adopt");
  BOOST_TEST(found({.phase = run_phase::running}) == "waitstop");
  BOOST_TEST((last.requests.at(1).grace == 2s));
  exits(130);
  BOOST_TEST((state().state() == pb::TASK_DEAD && !state().failed()));
}

BOOST_AUTO_TEST_CASE(an_interrupted_start_is_repeated_only_if_it_surely_never_happened) {
  after(look{});
  BOOST_TEST(crash() == "adopt");
  BOOST_TEST(found({}) == "store");
  BOOST_TEST(state().restarts() == 0);
  boot = "second";
  crash();
  BOOST_TEST(found({}).empty());
  BOOST_TEST(story() == "Received,Task Setup,Terminated,Restarting");
}

BOOST_AUTO_TEST_CASE(a_silent_or_unsure_driver_is_asked_again) {
  after(look{});
  durable();
  const auto first = self.driver_ticket;
  BOOST_TEST(later(driver_deadline + 10s) == "adopt");
  BOOST_TEST(after(answered{.ticket = first}).empty());
  after(answered{.ticket = self.driver_ticket, .state = fail(fault::unavailable, "hung")});
  BOOST_TEST(waiting().reason.ends_with("hung"));
  BOOST_TEST(later(1s) == "adopt");
}

BOOST_AUTO_TEST_CASE(a_requested_restart_uses_no_attempt) {
  policy.set_attempts(0);
  run();
  ordered.round = 1;
  BOOST_TEST(after(look{}) == "store");
  BOOST_TEST(durable() == "stop");
  BOOST_TEST(exits(130) == "store");
  launch();
  BOOST_TEST(story().ends_with("Restart Signaled,Terminated,Restarting,Started"));
  BOOST_TEST(state().restarts() == 1);
}

BOOST_AUTO_TEST_CASE(a_start_waits_for_its_attendants_also_after_a_crash) {
  prepared = {.needed = true, .waiting = wait{.reason = "a download"}};
  BOOST_TEST(after(look{}) == "store");
  BOOST_TEST(durable() == "prepare");
  BOOST_TEST(found({}).empty());
  BOOST_TEST(waiting().reason == "a download");
  ordered = {.reason = "the servers have not confirmed it"};
  BOOST_TEST(crash().empty());
  BOOST_TEST(waiting().reason == ordered.reason);
  ordered = {.wanted = want::run};
  BOOST_TEST(after(look{}) == "prepare");
  found({});

  prepared.failed = {.event_type = "Failed Artifact Download", .recoverable = true};
  after(look{});
  BOOST_TEST(story() == "Received,Task Setup,Failed Artifact Download,Restarting");
  prepared = {.needed = true};
  BOOST_TEST(later(1min) == "store");
  BOOST_TEST(durable() == "prepare");
  BOOST_TEST(found({}) == "store");
  launch();
}

BOOST_AUTO_TEST_CASE(a_slow_start_is_followed_and_can_be_called_off) {
  after(look{});
  durable();
  for (const auto* news : {"pulling", "10%", "20%"}) {
    BOOST_TEST(found({.phase = run_phase::starting, .message = news}) == "follow");
  }
  BOOST_TEST(story() == "Received,Task Setup,Driver,Driver");
  BOOST_TEST(waiting().reason.ends_with("20%"));
  ordered.wanted = want::stop;
  BOOST_TEST(after(look{}) == "stop");
  BOOST_TEST(found({}) == "destroy");
  BOOST_TEST(!state().failed());
}

BOOST_AUTO_TEST_CASE(demands_are_met_once_and_only_by_their_run) {
  after(look{});
  durable();
  BOOST_TEST(demand(pb::DEMAND_SIGNAL).empty());
  BOOST_TEST(found({.phase = run_phase::running}) == "waitsignal");
  BOOST_TEST(demand(pb::DEMAND_RESTART) == "store");
  BOOST_TEST(crash() == "adopt");
  BOOST_TEST(exits(0) == "store");
  BOOST_TEST(self.record.attempts() == 0);
  launch();

  BOOST_TEST(demand(pb::DEMAND_RESTART, 1).empty());
  BOOST_TEST(demand(pb::DEMAND_RESTART_AS_FAILURE, 2) == "store");
  exits(0);
  BOOST_TEST(self.record.attempts() == 1);
  BOOST_TEST(demand(pb::DEMAND_FAIL) == "destroy");
  BOOST_TEST(state().failed());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::client::task_runner
