// Decision functions called directly, for the orders of events that a cluster rarely shows.
#include <boost/test/unit_test.hpp>

#include "actors/allocation/logic.hpp"
#include "actors/deployment/logic.hpp"
#include "actors/evaluation/logic.hpp"
#include "actors/evaluation/policies.hpp"
#include "actors/job/logic.hpp"
#include "actors/leader/turnstile.hpp"
#include "actors/node/logic.hpp"
#include "actors/registry/logic.hpp"
#include "state/base/seeded_entropy.hpp"
#include "tests/actors/leader/lab.hpp"

namespace troupe {
namespace {

using namespace std::chrono_literals;

constexpr instant noon(1'000'000h);

template <class Record>
state::shared<Record> record(std::string_view text) {
  auto parsed = std::make_shared<Record>();
  BOOST_REQUIRE(json::decode(text, *parsed, json::unknown_keys::refuse));
  return parsed;
}

struct one_allocation {
  allocation::allocation self{{record<pb::Placement>(R"({"ID": "a", "NodeID": "n"})")}};

  runtime::step report(std::uint64_t sequence, pb::ClientStatus status, const char* node = "n") {
    allocation::report heard{.node_id = node};
    heard.content.set_sequence(sequence);
    heard.content.set_client_status(status);
    return allocation::decide(self, heard, noon);
  }
};

BOOST_FIXTURE_TEST_CASE(a_stale_repeated_or_foreign_report_writes_nothing, one_allocation) {
  BOOST_TEST(!report(2, pb::CLIENT_RUNNING).change.empty());
  BOOST_TEST(report(2, pb::CLIENT_RUNNING).change.empty());
  BOOST_TEST(report(1, pb::CLIENT_PENDING).change.empty());
  const auto foreign = report(3, pb::CLIENT_FAILED, "other");
  BOOST_TEST(foreign.change.empty());
  BOOST_TEST(foreign.answers.size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(lost_is_final, one_allocation) {
  BOOST_TEST(allocation::decide(self, allocation::notice{pb::NODE_DOWN}, noon).finished);
  BOOST_TEST(report(9, pb::CLIENT_RUNNING).change.empty());
  BOOST_TEST(self.records.status() == pb::CLIENT_LOST);
}

BOOST_FIXTURE_TEST_CASE(a_late_report_does_not_end_a_disconnection, one_allocation) {
  self.records.placement = record<pb::Placement>(R"({"NodeID": "n", "LostAfter": 1000000000})");
  allocation::decide(self, allocation::notice{pb::NODE_DISCONNECTED}, noon);
  BOOST_TEST((report(1, pb::CLIENT_RUNNING).wake_at == noon + 1s));
  BOOST_TEST(self.records.status() == pb::CLIENT_UNKNOWN);
  allocation::settle(self, noon + 1s);
  BOOST_TEST(self.records.status() == pb::CLIENT_LOST);
}

BOOST_FIXTURE_TEST_CASE(no_verdict_by_the_deadline_is_unhealthy, one_allocation) {
  self.records.placement = record<pb::Placement>(R"({"HealthWatch": {"ID": "w", "Deadline": 50}})");
  BOOST_TEST(allocation::settle(self, from_nanos(49)).change.empty());
  allocation::settle(self, from_nanos(50));
  BOOST_TEST((self.records.verdict() != nullptr && !self.records.verdict()->healthy()));
}

struct one_node {
  one_node() { greet("secret"); }

  node::step take(const node::message& event, instant now = noon) {
    return node::decide(self, event, config, now);
  }
  node::step greet(const std::string& secret) {
    node::hello greeting;
    greeting.described.set_id("n");
    greeting.described.set_secret_id(secret);
    return take(greeting);
  }

  leader::settings config;
  node::node self{.id = "n"};
};

BOOST_FIXTURE_TEST_CASE(a_node_takes_no_work_until_it_has_reported, one_node) {
  take(node::heartbeat{.ready = false});
  BOOST_TEST(!state::takes_work(*self.record));
  take(node::heartbeat{.ready = true});
  BOOST_TEST(state::takes_work(*self.record));
  BOOST_TEST(take(node::heartbeat{.ready = true}).change.empty());
  BOOST_TEST(greet("secret").change.empty());
  BOOST_TEST((greet("guess").answers.at(0).outcome.error().kind == fault::forbidden));
}

BOOST_FIXTURE_TEST_CASE(a_down_node_loses_what_is_placed_on_it_afterwards, one_node) {
  BOOST_TEST((node::check_deadlines(self, config, noon + 10s).wake_at == noon + 20s));
  BOOST_TEST(node::check_deadlines(self, config, noon + 19s).change.empty());
  node::check_deadlines(self, config, noon + 20s);
  const auto late = take(runtime::news{1, {{record<pb::Placement>(R"({"ID": "a"})")}}});
  BOOST_TEST(late.notices.at(0).second.status == pb::NODE_DOWN);
  BOOST_TEST(!take(node::heartbeat{.ready = true}).welcome.value().second.has_value());
}

BOOST_FIXTURE_TEST_CASE(a_server_that_was_frozen_gives_the_whole_grace, one_node) {
  BOOST_TEST(node::check_deadlines(self, config, noon + 1h).change.empty());
  BOOST_TEST(node::check_deadlines(self, config, noon + 1h + 9s).change.empty());
  BOOST_TEST(!node::check_deadlines(self, config, noon + 1h + 10s).change.empty());
}

BOOST_FIXTURE_TEST_CASE(a_clock_that_jumps_ahead_marks_no_node_down, one_node) {
  take(node::notice_wanted{"a"}, noon + 1h);
  take(node::heartbeat{.ready = true}, noon + 1h);
  BOOST_TEST(self.record->status() == pb::NODE_READY);
}

BOOST_AUTO_TEST_CASE(a_deployment_that_waited_for_promotion_gets_a_fresh_deadline) {
  const auto waited = record<pb::Deployment>(R"({"TaskGroups": {"app": {
      "DesiredCanaries": 1, "DesiredTotal": 2, "PlacedAllocs": 1, "HealthyAllocs": 1,
      "ProgressDeadline": 5000000000, "RequireProgressBy": "2001-01-01T00:00:00Z"}}})");
  const state::allocation lost{record<pb::Placement>(R"({"TaskGroup": "app", "Role": "canary"})"),
                               record<pb::Observation>(R"({"ClientStatus": "lost"})")};
  deployment::review shown{.record = waited};
  shown.progress["app"].count(lost, 1);
  const auto decided = deployment::decide(shown, noon);
  BOOST_TEST(decided.given.next.value().status() == pb::DEPLOYMENT_RUNNING);
  BOOST_TEST((decided.wake_at == noon + 5s));
}

BOOST_AUTO_TEST_CASE(a_turnstile_admits_in_order_and_only_as_passes_come_back) {
  const auto gate = std::make_shared<leader::turnstile>(2);
  std::vector<leader::turnstile::pass> held;
  int admitted = 0;
  for (int i = 0; i < 2; ++i) gate->enter([&](auto pass) { held.push_back(std::move(pass)); });
  // So many that the stack would overflow if each were started from the one before.
  constexpr int waiting = 100'000;
  for (int i = 0; i < waiting; ++i) gate->enter([&, i](const auto&) { admitted += admitted == i; });
  BOOST_TEST(admitted == 0);
  held.pop_back();
  BOOST_TEST(admitted == waiting);
}

BOOST_AUTO_TEST_CASE(reschedule_delays_grow_by_their_function_up_to_the_limit) {
  const auto delays = [](const char* function) {
    auto policy =
        *record<pb::ReschedulePolicy>(R"({"Delay": 5, "MaxDelay": 30, "Unlimited": true})");
    policy.set_delay_function(function);
    state::allocation failed{std::make_shared<pb::Placement>()};
    std::vector<std::int64_t> seen;
    for (int round = 0; round < 7; ++round) {
      seen.push_back(evaluation::reschedule_delay(policy, failed).value().count());
      pb::Placement next;
      evaluation::note_reschedule(policy, failed, next, {});
      failed.placement = std::make_shared<pb::Placement>(next);
    }
    return fmt::format("{}", fmt::join(seen, " "));
  };
  BOOST_TEST(delays("constant") == "5 5 5 5 5 5 5");
  BOOST_TEST(delays("exponential") == "5 10 20 30 30 30 30");
  BOOST_TEST(delays("fibonacci") == "5 5 10 15 25 30 30");
}

BOOST_AUTO_TEST_CASE(the_registry_guards_its_built_in_pools_and_its_index) {
  registry::registry self;
  auto first = registry::establish(self, {"gpu"}, std::nullopt);
  first.change.stamp(4);
  BOOST_TEST(self.pools.size() == 3U);
  const auto accepted = [&](decltype(registry::command::action) action) {
    return registry::decide(self, registry::command{std::move(action), {}})
        .answers.at(0)
        .outcome.has_value();
  };
  BOOST_TEST(!accepted(registry::delete_pool{"default"}));
  BOOST_TEST(!accepted(registry::put_pool{*record<pb::NodePool>(R"({"Name": "a b"})")}));
  BOOST_TEST(accepted(registry::delete_pool{"gpu"}));
  BOOST_TEST(!accepted(registry::configure_scheduler{{}, 3}));
  BOOST_TEST(accepted(registry::configure_scheduler{{}, 4}));
}

struct one_job {
  job::step take(job::message event) {
    ++world.serial;
    auto decided = job::decide(self, std::move(event), world);
    decided.change.stamp(world.serial);
    return decided;
  }
  job::step submit(int count) {
    return take(job::command{
        job::submit{.job = simulation::job_from(simulation::hcl({.count = count}))}, {}});
  }

  leader::settings config;
  seeded_entropy random{1};
  job::setting world{config, noon, random};
  job::job self{.key = {"default", "web"}};
};

BOOST_FIXTURE_TEST_CASE(a_job_merges_evaluations_and_refuses_a_plan_for_an_older_version, one_job) {
  const auto key = submit(1).to_evaluations.at(0).first;
  BOOST_TEST(submit(2).to_evaluations.empty());
  evaluation::plan stale{.evaluation = key};
  stale.placed.emplace_back().set_id("a");
  const auto again = take(stale).to_evaluations.at(1).first;
  BOOST_TEST(self.allocations.empty());
  take(evaluation::plan{.evaluation = again});
  BOOST_TEST(self.closed_evaluations.size() == 2U);
}

BOOST_FIXTURE_TEST_CASE(only_an_evaluation_that_nobody_asked_for_waits_its_turn, one_job) {
  evaluation::plan first{.evaluation = submit(2).to_evaluations.at(0).first};
  for (const auto* id : {"a", "b"}) {
    first.placed.emplace_back().set_id(id);
    first.placed.back().set_job_revision(self.head->revision());
  }
  BOOST_TEST(!take(first).wants_admission);
  const auto lose = [&](const char* id) {
    auto seen = std::make_shared<pb::Observation>();
    seen->set_id(id);
    seen->set_client_status(pb::CLIENT_LOST);
    return take(runtime::news{.facts = {{state::shared<pb::Observation>(seen)}}});
  };
  BOOST_TEST(lose("a").wants_admission);
  const auto waiting = lose("b");
  BOOST_TEST((!waiting.wants_admission && waiting.to_evaluations.empty() && !waiting.finished));
  BOOST_TEST(self.head->status() == pb::JOB_RUNNING);

  const auto pass = std::make_shared<int>();
  const auto [key, brief] = take(job::admission{pass}).to_evaluations.at(0);
  const auto& members = std::get<evaluation::begin>(brief).given.allocations;
  BOOST_TEST(std::ranges::count_if(members, &state::allocation::finished) == 2);
  BOOST_TEST(pass.use_count() == 2);
  BOOST_TEST(take(job::evaluation_waiting{key, true}).wants_admission);
  BOOST_TEST(pass.use_count() == 1);

  BOOST_TEST(submit(3).to_evaluations.size() == 1U);
  take(job::admission{pass});
  BOOST_TEST(pass.use_count() == 1);
}

BOOST_FIXTURE_TEST_CASE(an_evaluation_that_keeps_breaking_fails_alone_and_is_tried_later, one_job) {
  auto decided = submit(1);
  for (int round = 0; round < 5; ++round) {
    decided = take(job::evaluation_waiting{decided.to_evaluations.back().first, true});
  }
  BOOST_TEST(self.closed_evaluations.begin()->second->status() == pb::EVAL_FAILED);
  BOOST_TEST((decided.wake_at == noon + 30s));
}

BOOST_FIXTURE_TEST_CASE(an_evaluation_asks_for_each_slot_and_reports_the_rest_as_queued, one_job) {
  auto [key, brief] = submit(3).to_evaluations.at(0);
  evaluation::evaluation running;
  const auto asked = evaluation::decide(running, key, brief, noon, random).to_placer.value();
  BOOST_TEST(std::get<placer::request>(asked).groups.at(0).asks.size() == 3U);
  const placer::answer given{.groups = {{.grants = {{.ask = 1}}, .unplaced = 2}}};
  const auto made = evaluation::decide(running, key, given, noon, random).to_job.value();
  BOOST_TEST(made.placed.at(0).index() == 1);
  BOOST_TEST(made.queued.at("app") == 2);
}

}  // namespace
}  // namespace troupe
