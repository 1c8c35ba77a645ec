// Actors in trouble, which a real agent cannot be made to have.
#include <future>

#include "actors/runtime/trace.hpp"
#include "net/gateway/inspection/description.hpp"
#include "net/gateway/inspection/view.hpp"
#include "tests/actors/runtime/stage.hpp"
#include "tests/net/support.hpp"

namespace troupe::gateway::inspection {
namespace {

using namespace runtime::testing;
using net::testing::has;

// Actors that own nothing, named by their keys.
class flat final : public scope {
 public:
  flat(std::shared_ptr<runtime::roster> kind, instant at)
      : scope("leader", "leader", {std::move(kind)}, at) {}
  std::string name_of(const address& where) const override { return where.key; }
  bool is_owned(int /*kind*/) const override { return false; }
  std::optional<address> owner_of(const address& /*where*/) const override { return {}; }
  std::vector<address> owned_by(const address& /*where*/) const override { return {}; }
  bool may_own(const address& /*where*/) const override { return false; }
  void relate(const address& /*where*/, pb::Actor& /*into*/) const override {}
  lines keys_named(std::string_view /*text*/) const override { return {}; }
  lines keys_of_job(const std::string& /*space*/, const std::string& /*job*/) const override {
    return {};
  }
};

struct inspected : stage {
  pb::Actor look(const std::string& key, duration later = {}) const {
    return describe(flat(all, actors.now() + later), {0, key});
  }
  lines names(const criteria& wanted, viewport port) const {
    const auto view = view_of(flat(all, actors.now()), wanted, std::move(port));
    lines found;
    for (const auto& row : view.rows()) found.push_back(row.name());
    return found;
  }
};

BOOST_FIXTURE_TEST_SUITE(actor_inspection, inspected)

BOOST_AUTO_TEST_CASE(a_hung_actor_shows_as_hung_while_it_hangs) {
  std::promise<void> entered;
  std::promise<void> release;
  std::promise<void> followed;
  lines traced;
  runtime::system real;
  const auto threaded = runtime::supervise<script>(real, {.kind = "test"}, [] {
    thread_local lines unread;
    return std::make_unique<scripted>(unread);
  });
  const auto trace = real.traces().follow([](auto /*kind*/, auto key) { return key == "a"; },
                                          [&](const auto& step) {
                                            traced.push_back(step.key);
                                            if (step.key == "b") followed.set_value();
                                          });
  threaded->send("a", [&](auto&) {
    threaded->send("b", [&](auto&) { entered.set_value(); });
    release.get_future().wait();
  });
  entered.get_future().wait();
  threaded->wake("a");

  const auto at_once = view_of(flat(threaded, real.now()), {}, {.rows = 9});
  const auto later = view_of(flat(threaded, real.now() + 1min), {.warned = true}, {.rows = 9});
  release.set_value();
  followed.get_future().wait();
  BOOST_TEST(at_once.rows(0).handling() == "function");
  BOOST_TEST(at_once.rows(0).mailbox() == 2U);
  BOOST_TEST(later.worst().path() == "leader/test/a");
  BOOST_TEST(later.worst().state() == "hung");
  BOOST_TEST(
      has(later.worst().warnings(0), "is stuck: it has been handling one \"function\" for 1m"));
  BOOST_TEST(traced.at(0) == "a", "a cause is told before an effect that finished first");
}

BOOST_AUTO_TEST_CASE(a_burst_is_no_warning_but_a_lasting_backlog_is) {
  for (int i = 0; i < 250; ++i) all->wake("a");
  BOOST_TEST(look("a", 1s).warnings().empty());
  BOOST_TEST(look("a", 3s).warnings(0) ==
             "is falling behind: its mailbox has grown from 100 to 250 in 3s");
  run();
  BOOST_TEST(look("a", 3s).warnings().empty());
}

BOOST_AUTO_TEST_CASE(failures_become_a_loop_and_then_a_quarantine) {
  const auto fail_times = [&](int times) {
    for (int i = 0; i < times; ++i) {
      crash("a");
      run(3s);
    }
  };
  fail_times(2);
  BOOST_TEST(look("a").warnings().empty());
  fail_times(1);
  BOOST_TEST(look("a").warnings(0) == "keeps restarting, after 3 failures in a row: broken");
  BOOST_TEST(look("a", 1min).warnings().empty());
  fail_times(7);
  BOOST_TEST(look("a").state() == "quarantined");
  BOOST_TEST(look("a").warnings(0) ==
             "is quarantined after 10 failures in a row, and is tried again in 57s: broken");
}

BOOST_AUTO_TEST_CASE(a_view_is_a_window_on_the_sorted_whole) {
  for (int key = 1; key <= 30; ++key) {
    for (int i = 0; i < key; ++i) all->wake("n" + std::to_string(key));
  }
  BOOST_TEST(names({.by = order::mailbox}, {.offset = 10, .rows = 2}) == (lines{"n20", "n19"}));
  BOOST_TEST(names({.by = order::mailbox, .reverse = true}, {.offset = 999, .rows = 2}) ==
             (lines{"n29", "n30"}));
  BOOST_TEST(names({}, {.rows = 3, .as_tree = true, .around = address{0, "n10"}}) ==
             (lines{"n9", "n10", "n11"}));
  BOOST_TEST(names({.search = "N3"}, {.rows = 9, .as_tree = true}) ==
             (lines{"", "tests", "n3", "n30"}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::gateway::inspection
