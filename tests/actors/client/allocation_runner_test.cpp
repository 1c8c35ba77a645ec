#include "actors/client/allocation_runner/logic.hpp"
#include "tests/actors/client/workload.hpp"

#include <boost/test/unit_test.hpp>

namespace troupe::client::allocation_runner {
namespace {

using namespace std::chrono_literals;
using namespace testing;

std::string hooked(const std::string& name, const std::string& hook, bool sidecar = false) {
  return task_text(name, "", fmt::format(R"(lifecycle {{hook: "{}" sidecar: {}}})", hook, sidecar));
}

struct one_allocation {
  entry own{.assignment = std::make_shared<const pb::LocalAssignment>()};
  situation around{.informed = true, .migrate_deadline = 1min, .now = instant(1000h)};
  step last;

  one_allocation() { group(task_text("main")); }

  void group(const std::string& text) {
    own.job = std::make_shared<const pb::Job>(job_with("service", text));
  }
  void assign(const std::string& text) {
    auto changed = *own.assignment;
    merge_text(changed, text);
    own.assignment = std::make_shared<const pb::LocalAssignment>(changed);
  }
  void stop() { assign("placement {desired_status: DESIRED_STOP}"); }

  void becomes(const std::string& name, pb::TaskStep step, bool failed = false) {
    auto& task = own.tasks[name];
    auto record = task.record();
    record.set_step(step);
    record.set_revision(record.revision() + 1);
    record.set_round(last.given[name].round);
    auto& state = *record.mutable_state();
    state.set_state(step == pb::STEP_DEAD ? pb::TASK_DEAD : pb::TASK_PENDING);
    state.set_failed(failed);
    if (step == pb::STEP_WAITING) record.set_started(false);
    if (step == pb::STEP_RUNNING) {
      record.set_run(record.run() + 1);
      record.set_started(true);
      state.set_state(pb::TASK_RUNNING);
      state.set_started_at(to_nanos(around.now));
    }
    task = {.stored = std::make_shared<const pb::LocalTask>(record), .adopted = true};
  }
  void runs(const std::string& name) { becomes(name, pb::STEP_RUNNING); }
  void ends(const std::string& name) { becomes(name, pb::STEP_DEAD); }

  // Such as "+init -main", for the live tasks that are ordered to run and to stop.
  std::string orders_after(duration delay = {}) {
    around.now += delay;
    ++around.sequence;
    last = decide(own, around);
    std::string text;
    for (const auto& [name, given] : last.given) {
      if (given.wanted == want::hold || own.task(name).record().step() == pb::STEP_DEAD) continue;
      text += fmt::format("{}{}{}", text.empty() ? "" : " ", given.wanted == want::run ? '+' : '-',
                          name);
    }
    return text;
  }
  const pb::Report& report(duration delay = {}) {
    orders_after(delay);
    return own.progress().report();
  }
};

BOOST_FIXTURE_TEST_SUITE(allocation_decisions, one_allocation)

BOOST_AUTO_TEST_CASE(hooks_run_in_order_around_the_main_task) {
  group(hooked("init", "prestart") + hooked("proxy", "prestart", true) + task_text("main") +
        hooked("after", "poststart") + hooked("cleanup", "poststop"));
  BOOST_TEST(orders_after() == "+init +proxy");
  runs("init");
  runs("proxy");
  BOOST_TEST(orders_after() == "+init +proxy");
  BOOST_TEST(last.given["main"].reason == "task \"init\" has not finished");
  ends("init");
  BOOST_TEST(orders_after() == "+main +proxy");
  runs("main");
  ends("main");
  BOOST_TEST(orders_after() == "+after +proxy");
  ends("after");
  BOOST_TEST(orders_after() == "-proxy");
  ends("proxy");
  BOOST_TEST(orders_after() == "+cleanup");
  BOOST_TEST(report().client_status() == pb::CLIENT_RUNNING);
  ends("cleanup");
  BOOST_TEST(report().client_status() == pb::CLIENT_COMPLETE);
}

BOOST_AUTO_TEST_CASE(a_stop_takes_the_leader_first_and_sidecars_last) {
  group(task_text("boss", "", "leader: true") + task_text("main") +
        hooked("proxy", "prestart", true) + "shutdown_delay: 5");
  for (const char* name : {"proxy", "boss", "main"}) runs(name);
  stop();
  BOOST_TEST(orders_after() == "-boss");
  BOOST_TEST((last.given["boss"].not_before == around.now + 5ns));
  ends("boss");
  BOOST_TEST(orders_after() == "-main");
  ends("main");
  BOOST_TEST(orders_after() == "-proxy");
}

BOOST_AUTO_TEST_CASE(a_failure_is_unhealthy_at_once_but_final_only_when_nothing_runs) {
  group(task_text("main") + task_text("other"));
  assign(R"(placement {health_watch {id: "w"}})");
  runs("other");
  becomes("main", pb::STEP_DEAD, true);
  BOOST_TEST(orders_after() == "-other");
  BOOST_TEST(last.given["other"].failed_sibling == "main");
  BOOST_TEST(report().client_status() == pb::CLIENT_RUNNING);
  BOOST_TEST((report().has_health() && !report().health().healthy()));
  ends("other");
  BOOST_TEST(report().client_status() == pb::CLIENT_FAILED);
}

BOOST_AUTO_TEST_CASE(what_is_stopped_before_it_starts_runs_no_poststop_task) {
  group(task_text("main") + hooked("cleanup", "poststop"));
  stop();
  BOOST_TEST(orders_after() == "-cleanup -main");
}

BOOST_AUTO_TEST_CASE(nothing_starts_on_stale_knowledge) {
  around.informed = false;
  BOOST_TEST(orders_after().empty());
  stop();
  BOOST_TEST(orders_after() == "-main");
}

BOOST_AUTO_TEST_CASE(it_neither_starts_nor_finishes_before_its_predecessor) {
  around.awaited = "earlier";
  BOOST_TEST(orders_after().empty());
  BOOST_TEST(report().sequence() == 0);
  BOOST_TEST(report(1s).client_description() == "Waiting because allocation earlier has not ended");
  BOOST_TEST(last.wake_at.has_value());
  stop();
  ends("main");
  BOOST_TEST(report().client_status() == pb::CLIENT_PENDING);
  around.awaited.clear();
  BOOST_TEST(report().client_status() == pb::CLIENT_COMPLETE);
}

BOOST_AUTO_TEST_CASE(a_previous_allocation_is_awaited_only_while_it_stops) {
  assign(R"(placement {id: "old"})");
  const auto running = own;
  stop();
  const auto stopping = own;
  assign(R"(placement {id: "new" previous_allocation: "old"})");
  BOOST_TEST(!must_await(own, running));
  BOOST_TEST(must_await(own, stopping));
  runs("main");
  BOOST_TEST(!must_await(own, stopping));
  assign(R"(placement {waits_for: "old"})");
  BOOST_TEST(must_await(own, running));
}

BOOST_AUTO_TEST_CASE(health_takes_min_healthy_time_from_the_watch_or_the_last_restart) {
  runs("main");
  orders_after(1h);
  assign(R"(placement {health_watch {id: "w" min_healthy_time: 10000000000}})");
  BOOST_TEST(!report().has_health());
  BOOST_TEST(!report(9s).has_health());
  runs("main");
  BOOST_TEST(!report(9s).has_health());
  BOOST_TEST((last.wake_at == around.now + 1s));
  own.tasks["main"].adopted = false;
  BOOST_TEST(!report(1s).has_health());
  own.tasks["main"].adopted = true;
  BOOST_TEST(report().health().healthy());

  const auto sequence = report().sequence();
  BOOST_TEST(report(1h).sequence() == sequence);
  assign(R"(placement {health_watch {id: "next"}})");
  BOOST_TEST(report().health().watch_id() == "w");
  BOOST_TEST(report(10s).health().watch_id() == "next");
}

BOOST_AUTO_TEST_CASE(a_remote_disk_is_given_up_at_its_deadline) {
  group(task_text("main") + "ephemeral_disk {migrate: true}");
  assign(R"(placement {previous_allocation: "old"})");
  around.disk = disk_place::elsewhere;
  BOOST_TEST(orders_after().empty());
  BOOST_TEST((last.begin == transfer::fetch));
  around.under_way = transfer::fetch;
  BOOST_TEST(orders_after(59s).empty());
  BOOST_TEST((last.begin == transfer::none));
  BOOST_TEST(orders_after(1s) == "+main");
  BOOST_TEST(last.given["main"].reason.starts_with("Starting without the data"));
}

BOOST_AUTO_TEST_CASE(a_sticky_disk_is_taken_only_from_this_node) {
  group(task_text("main") + "ephemeral_disk {sticky: true}");
  assign(R"(placement {previous_allocation: "old"})");
  around.disk = disk_place::here;
  BOOST_TEST(orders_after().empty());
  BOOST_TEST((last.begin == transfer::move));
  around.disk = disk_place::elsewhere;
  BOOST_TEST(orders_after() == "+main");
}

BOOST_AUTO_TEST_CASE(restarting_all_tasks_runs_the_hooks_again_in_order) {
  group(hooked("init", "prestart") + task_text("main"));
  ends("init");
  runs("main");
  BOOST_TEST(!request_restart(own, "init", false));
  BOOST_TEST(!request_restart(own, "nosuch", false));
  BOOST_TEST(request_restart(own, "", true).has_value());
  BOOST_TEST(orders_after().empty());
  becomes("init", pb::STEP_WAITING);
  BOOST_TEST(orders_after().empty());
  becomes("main", pb::STEP_WAITING);
  BOOST_TEST(orders_after() == "+init");
  stop();
  BOOST_TEST(!request_restart(own, "", true));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::client::allocation_runner
