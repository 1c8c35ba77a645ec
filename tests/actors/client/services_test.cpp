#include "actors/client/services/monitor.hpp"
#include "actors/client/services/offer.hpp"
#include "tests/actors/client/workload.hpp"

#include <boost/test/unit_test.hpp>

namespace troupe::client::services {
namespace {

using namespace std::chrono_literals;
using namespace testing;

template <class Message>
shared<Message> shared_from_text(const std::string& text) {
  return std::make_shared<const Message>(from_text<Message>(text));
}

// A task in a container, in an allocation whose port 80 is the node's 20000.
struct placed {
  std::string run = R"(address: "172.17.0.2" port_map { key: "old" value: 6379 })";
  std::string network;
  bool in_task = true;

  // The service's address, and then each check's.
  std::string places(const std::string& service) const {
    const std::string block = R"(services { name: "db" task: "main" address_mode: "auto" })";
    auto job =
        job_with("service", in_task ? task_text("main", "", block) : block + task_text("main"));
    auto& group = *job.mutable_task_groups(0);
    merge_text(in_task ? *group.mutable_tasks(0)->mutable_services(0) : *group.mutable_services(0),
               service);
    entry own{.assignment = shared_from_text<pb::LocalAssignment>(R"(placement { resources {
                ports { label: "http" value: 20000 to: 80 host_ip: "10.0.0.7" }
                ports { label: "old" value: 20001 host_ip: "10.0.0.7" task: "main" } } })"),
              .job = std::make_shared<const pb::Job>(job)};
    own.tasks["main"].stored = shared_from_text<pb::LocalTask>(run);
    if (!network.empty()) {
      own.network = std::make_shared<const drivers::group_network>(
          drivers::group_network{.status = from_text<pb::NetworkStatus>(network)});
    }
    const auto made = make_offer(own, sources_of(own.group()).at(0),
                                 {.node = shared_from_text<pb::Node>(""),
                                  .placement = {own.assignment, &own.placement()},
                                  .job = own.job,
                                  .group = {own.job, &own.group()},
                                  .task = {own.job, &own.group().tasks(0)}});
    if (!made) return made.error().message;
    auto text = made->place.text();
    for (const auto& check : made->checks) text += " " + check.target.text();
    return text;
  }
};

BOOST_FIXTURE_TEST_SUITE(service_addresses, placed)

BOOST_AUTO_TEST_CASE(each_mode_leads_where_the_task_listens) {
  BOOST_TEST(places(R"(port: "http")") == "10.0.0.7:20000");
  BOOST_TEST(places(R"(port: "http" address_mode: "alloc")") == "10.0.0.7:20000");
  BOOST_TEST(places(R"(port: "http" address_mode: "driver" checks {})") ==
             "172.17.0.2:80 10.0.0.7:20000");
  BOOST_TEST(places(R"(port: "old" address_mode: "driver" checks { port: "81" task: "main" })") ==
             "172.17.0.2:6379 172.17.0.2:81");
  BOOST_TEST(places(R"(port: "http" address: "db.example" checks {})") ==
             "db.example:20000 db.example:20000");
  BOOST_TEST(places(R"(port: "${NOMAD_PORT_http}")") == "10.0.0.7:80");
  BOOST_TEST(places(R"(port: "${unset}")") == R"(its allocation has no port "${unset}")");
}

BOOST_AUTO_TEST_CASE(auto_takes_the_drivers_address_only_for_a_tasks_own_service) {
  run += " advertise_address: true";
  BOOST_TEST(places(R"(port: "http")") == "172.17.0.2:80");
  in_task = false;
  BOOST_TEST(places(R"(port: "http")") == "10.0.0.7:20000");
}

BOOST_AUTO_TEST_CASE(a_group_network_is_used_when_asked_for) {
  run.clear();
  network = R"(address: "172.26.64.2" address_ipv6: "fd00::2")";
  BOOST_TEST(places(R"(port: "http" checks { address_mode: "alloc" })") ==
             "10.0.0.7:20000 172.26.64.2:80");
  BOOST_TEST(places(R"(port: "http" address_mode: "driver")") == "172.26.64.2:80");
  BOOST_TEST(places(R"(port: "http" address_mode: "alloc_ipv6")") == "[fd00::2]:80");
}

BOOST_AUTO_TEST_CASE(a_path_stays_a_path) {
  planned_check check;
  check.rules.set_path("a b\r\n?c=%20é#d");
  BOOST_TEST(check.http_target() == "/a%20b%0D%0A?c=%20%C3%A9");
}

BOOST_AUTO_TEST_SUITE_END()

// A check that is tried every 10s, whose task has just started.
struct watched {
  instant now{1000h};
  monitor watch;

  explicit watched(const std::string& rules)
      : watch(from_text<pb::ServiceCheck>("interval: 10000000000 " + rules), status::pending, now) {
    watch.follow(now, now);
  }

  // Each letter is a try: + passes, w warns, - fails, and ? finds nothing there. The answer has the
  // same for the status after each, with . for pending and R for a restart.
  std::string tries(std::string_view results) {
    constexpr std::string_view letters = ".+w-";
    std::string seen;
    for (const char each : results) {
      now = watch.due();
      const auto found = each == '?' ? status::critical : static_cast<status>(letters.find(each));
      watch.take({.found = found, .unanswered = each == '?'}, now);
      const auto due = watch.restart_at(now);
      seen += due && *due <= now ? 'R' : letters.at(static_cast<std::size_t>(watch.state().found));
    }
    return seen;
  }
};

BOOST_AUTO_TEST_SUITE(check_monitor)

BOOST_AUTO_TEST_CASE(thresholds_need_results_in_a_row) {
  BOOST_TEST(watched("").tries("+-w+") == "+-w+");
  BOOST_TEST(watched("success_before_passing: 2").tries("+-++-+") == ".--+--");
  BOOST_TEST(watched("failures_before_critical: 3 failures_before_warning: 2").tries("+--+---") ==
             "++w++w-");
}

BOOST_AUTO_TEST_CASE(a_restart_takes_the_limit_of_failures_after_the_grace) {
  BOOST_TEST(watched("check_restart { limit: 2 }").tries("+-+-+--") == "+-+-+-R");
  BOOST_TEST(watched("check_restart { limit: 2 grace: 15000000000 }").tries("----") == "---R");
  BOOST_TEST(watched("check_restart { limit: 1 }").tries("w") == "R");
  BOOST_TEST(watched("check_restart { limit: 1 ignore_warnings: true }").tries("w-") == "wR");
}

BOOST_AUTO_TEST_CASE(early_tries_hasten_health_and_not_a_restart) {
  watched slow("check_restart { limit: 2 }");
  const auto start = slow.now;
  BOOST_TEST(slow.tries("??????+") == "------+");
  BOOST_TEST((slow.now - start < 1s));
  slow.tries("?");
  BOOST_TEST((slow.watch.due() == slow.now + 10s));
}

BOOST_AUTO_TEST_CASE(consuls_verdict_restarts_only_a_running_task_after_the_last_try) {
  watched told("check_restart { limit: 2 }");
  told.watch.adopt({.found = status::critical}, told.now);
  BOOST_TEST((told.watch.restart_at(told.now).value() > told.now + 10s));
  told.watch.follow(std::nullopt, told.now);
  BOOST_TEST(!told.watch.restart_at(told.now + 1h));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::client::services
