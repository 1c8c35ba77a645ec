#include "actors/client/coordinator/logic.hpp"
#include "actors/client/simulated_node.hpp"
#include "tests/actors/client/workload.hpp"

#include <boost/test/unit_test.hpp>

namespace troupe::client::coordinator {
namespace {

using namespace std::chrono_literals;
using namespace testing;

constexpr instant start = instant(1000h);

holding done(duration age, bool keeps_disk = false) {
  return {
      .finished = true, .receipted = true, .keeps_disk = keeps_disk, .received_at = start - age};
}

std::string garbage(const holdings& held, const collection_rules& rules) {
  return fmt::format("{}", fmt::join(pick_garbage(held, rules), " "));
}

BOOST_AUTO_TEST_SUITE(client_decisions)

BOOST_AUTO_TEST_CASE(the_oldest_finished_folders_go_first_and_sticky_ones_last) {
  holdings held{{"live", {}}, {"new", done(1s)}, {"old", done(2s)}, {"sticky", done(3s, true)}};
  BOOST_TEST(garbage(held, {.max_allocations = 4}).empty());
  BOOST_TEST(garbage(held, {.max_allocations = 3}) == "old");
  BOOST_TEST(garbage(held, {.max_allocations = 1}) == "old new");
  BOOST_TEST(garbage(held, {.max_allocations = 0}) == "old new sticky");
  BOOST_TEST(garbage(held, {.max_allocations = 9, .disk_is_short = true}) == "old");
  held["old"].removing = true;
  BOOST_TEST(garbage(held, {.max_allocations = 3, .disk_is_short = true}).empty());
}

BOOST_AUTO_TEST_CASE(nothing_goes_that_is_unreported_or_needed_by_a_successor) {
  holdings held{
      {"next", {.takes_disk_from = "old"}}, {"old", done(1s)}, {"news", {.finished = true}}};
  held["old"].collected = true;
  BOOST_TEST(garbage(held, {.disk_is_short = true}).empty());
  held["next"].takes_disk_from.clear();
  BOOST_TEST(garbage(held, {.max_allocations = 9}) == "old");
}

BOOST_AUTO_TEST_CASE(collection_yields_to_new_work_but_not_for_ever) {
  burst current;
  BOOST_TEST(!defer_collection(current, start));
  int chances = 0;
  for (auto now = start; now <= start + 25s; now += 500ms) {
    note_arrival(current, now);
    if (!defer_collection(current, now)) ++chances;
  }
  BOOST_TEST(chances == 2);
  BOOST_TEST((defer_collection(current, start + 25s) == start + 26s));
  BOOST_TEST(!defer_collection(current, start + 26s));
}

BOOST_AUTO_TEST_CASE(a_node_is_ready_once_what_was_lost_has_ended) {
  BOOST_TEST(!is_ready({{"a", {}}}));
  BOOST_TEST(is_ready({{"a", {.stopping = true, .adopted = true}}}));
  BOOST_TEST(!is_ready({{"a", {.disowned = true, .adopted = true}}}));
  BOOST_TEST(is_ready({{"a", {.finished = true, .disowned = true}}}));
}

BOOST_AUTO_TEST_CASE(an_older_assignment_changes_nothing) {
  const auto known = from_text<pb::LocalAssignment>("placement {modify_index: 5} finished: true");
  BOOST_TEST(!merge(&known, from_text<pb::Assignment>("placement {modify_index: 4}")));
  const auto merged = merge(&known, from_text<pb::Assignment>("placement {modify_index: 6}"));
  BOOST_TEST((merged && merged->finished() && merged->placement().modify_index() == 6));
}

BOOST_AUTO_TEST_CASE(a_restore_takes_back_all_but_a_stop) {
  const auto held = [](const std::string& assignment, const std::string& progress) {
    return entry{.assignment = std::make_shared<pb::LocalAssignment>(
                     from_text<pb::LocalAssignment>(assignment)),
                 .stored_progress =
                     std::make_shared<pb::LocalProgress>(from_text<pb::LocalProgress>(progress)),
                 .receipted = 3};
  };
  const auto restored = from_text<pb::Assignment>("placement {modify_index: 5} report_sequence: 3");
  BOOST_TEST(!is_forgotten(held("placement {modify_index: 4}", ""), restored));
  BOOST_TEST(!is_forgotten(held("placement {modify_index: 5}", ""), restored));

  auto updated = held("placement {modify_index: 9}", "");
  BOOST_TEST(is_forgotten(updated, restored));
  rewind(updated, restored);
  BOOST_TEST((updated.placement().modify_index() == 5 && !updated.stopping()));

  auto stopping = held("placement {modify_index: 5} collected: true", "");
  BOOST_TEST(is_forgotten(stopping, restored));
  rewind(stopping, restored);
  BOOST_TEST((stopping.stopping() && !is_forgotten(stopping, restored)));
}

BOOST_AUTO_TEST_CASE(silence_stops_only_the_groups_that_ask_for_it) {
  const holdings held{{"patient", {}}, {"strict", {.stop_when_silent_for = 5s}}};
  BOOST_TEST((pick_abandoned(held, start, start + 4s).next == start + 5s));
  BOOST_TEST(pick_abandoned(held, start, start + 1h).due == std::vector<std::string>{"strict"});
}

BOOST_AUTO_TEST_CASE(a_node_leaves_when_its_drain_has_ended_or_cannot) {
  auto leaving = plan_departure(from_text<pb::DrainStrategy>("deadline: 60000000000"), 5s, start);
  holdings held{{"a", {}}};
  const auto may_at = [&](duration time) {
    return may_leave(leaving, held, start + time, start + time);
  };
  hear_welcome(leaving, {}, start + 1s);
  BOOST_TEST(!may_at(1s));
  hear_welcome(leaving, from_text<pb::Welcome>("draining: true"), start + 2s);
  BOOST_TEST(!may_at(60s));
  BOOST_TEST(may_at(66s));
  BOOST_TEST(may_leave(leaving, held, start, start + 10s));
  hear_welcome(leaving, {}, start + 3s);
  held["a"].finished = true;
  BOOST_TEST(!may_at(3s));
  held["a"].receipted = true;
  BOOST_TEST(may_at(3s));
}

BOOST_AUTO_TEST_SUITE_END()

// A simulated node, which also shows the session that real ones use.
struct simulation {
  runtime::system system{1, start};
  std::shared_ptr<simulated_node> node = simulated_node::make(system, {}, "global");
  std::string said;
  std::map<std::string, pb::Report> reports;

  void connect() {
    node->connected([this](const pb::ClientMessage& message) {
      if (message.has_node()) said += "hello ";
      for (const auto& report : message.reports()) {
        reports[report.id()] = report;
        said += fmt::format("{}={}{} ", report.id(),
                            pb::ClientStatus_Name(report.client_status()).substr(7),
                            report.health().healthy() ? "+" : "");
      }
      if (message.has_heartbeat()) said += message.heartbeat().ready() ? "ready " : "beat ";
    });
  }
  std::string hears(const std::string& text) {
    node->receive(from_text<pb::ServerMessage>(text));
    return std::exchange(said, "");
  }
  std::string joins(const std::string& assignments) {
    connect();
    return hears(fmt::format(
        "welcome {{heartbeat_interval: 10000000000}} assignments {{index: 5 complete: true {}}}",
        assignments));
  }
  void receipt(const std::string& id) {
    hears(fmt::format(R"(receipts {{id: "{}" sequence: {}}})", id, reports[id].sequence()));
  }
  std::string passes(duration time) {
    const auto limit = system.now() + time;
    while (system.fire_next(limit)) {
    }
    return std::exchange(said, "");
  }
};

BOOST_FIXTURE_TEST_SUITE(simulated, simulation)

BOOST_AUTO_TEST_CASE(it_is_ready_only_after_complete_assignments_and_then_beats) {
  connect();
  BOOST_TEST(passes(5s) == "hello hello ");
  BOOST_TEST(hears("welcome {heartbeat_interval: 1000000000}").empty());
  BOOST_TEST(passes(1s) == "beat ");
  BOOST_TEST(hears("assignments {complete: true}") == "ready ");
  BOOST_TEST(passes(2s) == "ready ready ");
  node->disconnected();
  BOOST_TEST(passes(1h).empty());
}

BOOST_AUTO_TEST_CASE(a_report_is_repeated_until_its_own_receipt) {
  const std::string assigned = R"(assignments {placement {id: "a"}})";
  BOOST_TEST(joins(assigned) == "hello a=RUNNING ready ");
  hears(R"(receipts {id: "a" sequence: 1})");
  BOOST_TEST(passes(3s) == "a=RUNNING ");
  BOOST_TEST(joins(assigned) == "hello a=RUNNING ready ");
  receipt("a");
  BOOST_TEST(joins(assigned) == "hello ready ");
  BOOST_TEST(passes(9s).empty());
}

BOOST_AUTO_TEST_CASE(allocations_run_turn_healthy_and_hand_over) {
  joins(R"(assignments {placement {id: "old" health_watch {id: "w" min_healthy_time: 500}}}
           assignments {placement {id: "lost"} finished: true})");
  BOOST_TEST(passes(499ns).empty());
  BOOST_TEST(passes(1ns) == "old=RUNNING+ ");
  BOOST_TEST(hears(R"(assignments {index: 4 collected: "old"})").empty());
  BOOST_TEST(hears(R"(assignments {index: 6 assignments {placement {id: "new" waits_for: "old"}}})")
                 .empty());
  BOOST_TEST(hears(R"(assignments {index: 7
      assignments {placement {id: "old" desired_status: DESIRED_STOP}}})") ==
             "new=RUNNING old=COMPLETE ");
  BOOST_TEST(node->running() == std::vector<std::string>{"new"});
  node->finish("new", true);
  BOOST_TEST(said == "new=FAILED ");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::client::coordinator
