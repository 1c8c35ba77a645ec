// Keeps the API's description in step with the route table and the handlers.
#include <re2/re2.h>
#include <boost/test/unit_test.hpp>
#include <filesystem>
#include <fstream>
#include <set>

#include "net/gateway/access/rules.hpp"
#include "net/gateway/gateway.hpp"
#include "net/gateway/openapi/document.hpp"
#include "net/gateway/openapi/operations.hpp"
#include "net/gateway/openapi/schemas.hpp"

namespace troupe::gateway::openapi {
namespace {

std::vector<operation> all_operations() {
  std::vector<operation> all;
  for (const auto& each : chapters()) std::ranges::copy(each.operations, std::back_inserter(all));
  return all;
}

BOOST_AUTO_TEST_CASE(every_route_is_described_once_and_nothing_else_is) {
  const auto operations = all_operations();
  const auto& routes = all_routes().all();
  for (const auto& real : routes) {
    const auto name = fmt::format("{} {}", real.verb_name(), real.pattern());
    const auto rows =
        std::ranges::count_if(operations, [&](const auto& told) { return told.describes(real); });
    BOOST_CHECK_MESSAGE(rows == (real.is_refusal ? 0 : 1),
                        name << " has " << rows << " rows in openapi/operations.cpp");
    BOOST_CHECK_MESSAGE(real.rule != nullptr && !needs_of(*real.rule).empty(),
                        name << " needs a wording for its check in access/rules.cpp");
  }
  for (const auto& told : operations) {
    BOOST_CHECK_MESSAGE(
        std::ranges::any_of(routes, [&](const auto& real) { return told.describes(real); }),
        told.route << " is described, but is no route");
  }
}

BOOST_AUTO_TEST_CASE(every_parameter_that_a_handler_reads_is_described_and_no_other) {
  const auto document = describe(all_routes());
  BOOST_TEST(json::pretty(document).has_value());

  std::string sources;
  for (const auto& file : std::filesystem::recursive_directory_iterator(TROUPE_GATEWAY_SOURCES)) {
    if (!file.is_regular_file() || file.path().parent_path().filename() == "openapi") continue;
    std::ifstream in(file.path());
    sources.append(std::istreambuf_iterator<char>(in), {});
  }
  const RE2 reading(R"re((?:asked|same)\.(?:text|flag|number|all|query\.contains)\("([^"]+)")re");
  std::set<std::string> read;
  re2::StringPiece rest(sources);
  for (std::string name; RE2::FindAndConsume(&rest, reading, &name);) read.insert(name);
  BOOST_TEST(read.contains("per_page"));
  for (const auto& name : read) {
    BOOST_CHECK_MESSAGE(
        document.find(fmt::format(R"("name":"{}","in":"query")", name)) != std::string::npos,
        "no row in openapi/operations.cpp has ?" << name);
  }
  for (const auto& each : parameters()) {
    const auto has = [&](const std::string& form) {
      return document.find(form) != std::string::npos;
    };
    if (has(fmt::format("/{{{}}}", each.key))) continue;
    BOOST_CHECK_MESSAGE(has(fmt::format(R"(/parameters/{}")", each.key)),
                        "no route has the parameter " << each.key);
    BOOST_CHECK_MESSAGE(each.key.starts_with("X-") ||
                            sources.find(fmt::format("\"{}\"", each.name())) != std::string::npos,
                        "no handler reads ?" << each.name());
  }
}

BOOST_AUTO_TEST_CASE(a_reply_has_every_field_and_a_request_any) {
  const auto shape_of = [](std::string_view type, side as) {
    schemas made;
    made.of(type, as);
    return made.components().finish();
  };
  BOOST_TEST(shape_of("[EligibilityRequest]", side::written) ==
             R"({"EligibilityRequest":{"type":"object","properties":{"NodeID":{"type":"string"},)"
             R"("Eligibility":{"type":["string","null"],"enum":["eligible","ineligible",null]}},)"
             R"("required":["NodeID","Eligibility"]}})");
  BOOST_TEST(
      shape_of("ExecData", side::written) ==
      R"({"ExecData":{"type":"object","properties":{)"
      R"("data":{"type":"string","contentEncoding":"base64"},"close":{"type":"boolean"}}}})");
  BOOST_TEST(shape_of("CountReply", side::read) ==
             R"({"CountReply-Input":{"type":"object","properties":{)"
             R"("Count":{"type":["integer","null"],"format":"int64"}}}})");
  BOOST_CHECK_THROW(shape_of("Jbo", side::read), std::logic_error);
}

}  // namespace
}  // namespace troupe::gateway::openapi
