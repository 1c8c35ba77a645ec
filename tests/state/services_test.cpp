#include <boost/test/unit_test.hpp>

#include "tests/state/fixture.hpp"

namespace troupe::state::testing {
namespace {

using names = std::vector<std::string>;

struct registry : stored {
  // Each service is a name and a port.
  void observe(const std::string& id, const std::vector<std::pair<std::string, int>>& services,
               pb::ClientStatus status = pb::CLIENT_RUNNING, const std::string& space = "n") {
    auto next = last[id] ? *last[id] : pb::Observation();
    next.set_id(id);
    next.set_namespace_(space);
    next.set_job_id("web");
    next.set_node_id("node");
    next.set_client_status(status);
    next.clear_services();
    for (const auto& [name, port] : services) {
      auto& added = *next.add_services();
      added.set_service_name(name);
      added.set_port(port);
      added.mutable_meta()->insert({{"a", "1"}, {"b", "2"}, {"c", "3"}});
    }
    change made;
    last[id] = made.replace(last[id], std::move(next));
    commit(std::move(made));
  }

  names listed(const range& wanted = {}, bool whole_name = false) const {
    names found;
    records->read().scan_services(wanted, whole_name, [&](const service_row& row) {
      const auto holder = row.parse();
      found.push_back(fmt::format("{}/{} {}:{}", row.space, row.name, holder->id(),
                                  holder->services(0).port()));
      return true;
    });
    return found;
  }

  std::uint64_t index() const { return records->read().services_index(); }

  std::map<std::string, shared<pb::Observation>> last;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(service_index, registry)

BOOST_AUTO_TEST_CASE(instances_are_found_by_namespace_and_name) {
  observe("1", {{"db", 1}, {"db", 2}, {"db-admin", 3}});
  observe("2", {{"db", 4}, {std::string(600, 'x'), 5}}, pb::CLIENT_RUNNING, "m");
  BOOST_TEST(listed() == (names{"m/db 2:4", "n/db 1:1", "n/db 1:2", "n/db-admin 1:3"}));
  BOOST_TEST(listed({.space = "n", .prefix = "db"}, true) == (names{"n/db 1:1", "n/db 1:2"}));
  BOOST_TEST(listed({.prefix = "db-"}) == (names{"n/db-admin 1:3"}));
  BOOST_TEST(listed({.prefix = "d"}, true).empty());
}

BOOST_AUTO_TEST_CASE(only_a_real_change_moves_the_index) {
  observe("1", {{"db", 1}, {"cache", 2}});
  const auto first = index();
  observe("1", {{"db", 1}, {"cache", 2}});
  observe("2", {});
  BOOST_TEST(index() == first);
  observe("1", {{"db", 7}});
  BOOST_TEST(listed() == (names{"n/db 1:7"}));
  BOOST_TEST(index() == last["1"]->modify_index());
}

BOOST_AUTO_TEST_CASE(an_allocation_that_is_away_or_over_has_none) {
  for (const auto status : {pb::CLIENT_UNKNOWN, pb::CLIENT_RUNNING, pb::CLIENT_LOST}) {
    observe("1", {{"db", 1}}, status);
    BOOST_TEST(listed().size() == (status == pb::CLIENT_RUNNING ? 1U : 0U));
  }
  const auto lost_at = index();
  erase(last["1"]);
  BOOST_TEST(index() == lost_at);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace troupe::state::testing
