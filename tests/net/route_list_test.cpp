// Keeps the list that the end-to-end tests walk in step with the real route table.
#include <boost/test/unit_test.hpp>
#include <fstream>
#include <set>

#include "net/gateway/gateway.hpp"
#include "net/gateway/routes.hpp"
#include "spec/text/words.hpp"

namespace troupe::gateway {
namespace {

BOOST_AUTO_TEST_CASE(every_route_has_a_rule_and_a_line_that_says_who_may_call_it) {
  std::multiset<std::string> listed;
  std::ifstream file(TROUPE_ROUTE_LIST);
  for (std::string line; std::getline(file, line);) {
    const auto words = spec::words(line);
    if (words.empty() || words[0].starts_with('#')) continue;
    listed.insert(fmt::format("{} {}", words[0], words[1]));
  }
  for (const auto& each : all_routes().all()) {
    const auto name = fmt::format("{} {}", each.verb_name(), each.pattern());
    if (each.is_refusal && !listed.contains(name)) continue;
    BOOST_CHECK_MESSAGE(each.rule != nullptr, name << " has no rule");
    BOOST_CHECK_MESSAGE(listed.erase(name) == 1, name << " needs one line in routes.txt");
  }
  for (const auto& name : listed) BOOST_ERROR(name << " is in routes.txt, but is no route");
}

}  // namespace
}  // namespace troupe::gateway
