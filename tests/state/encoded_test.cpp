#include "state/encoded.hpp"

#include <boost/test/unit_test.hpp>

#include "state/json/codec.hpp"
#include "tests/state/fixture.hpp"

namespace troupe::state::testing {
namespace {

pb::Placement with_plain_metrics() {
  return from_json<pb::Placement>(R"({"ID": "a", "NodeID": "n", "WaitsFor": ["b", "c"],
      "Metrics": {"NodesEvaluated": 7}, "CreateIndex": 5})");
}

BOOST_AUTO_TEST_SUITE(encoded_records)

BOOST_AUTO_TEST_CASE(metrics_outlast_rewrites_wherever_they_were_stored) {
  auto bytes = with_plain_metrics().SerializeAsString();
  for (int rewrite = 0; rewrite < 3; ++rewrite) {
    pb::Placement read;
    parse(bytes, read);
    BOOST_TEST(!read.has_metrics());
    BOOST_TEST(metrics_of(read).nodes_evaluated() == 7);
    BOOST_TEST(json::encode(read) == json::encode(with_plain_metrics()));
    bytes = pb::Placement(read).SerializeAsString();
    parse(encode_without_metrics(read), read);
    BOOST_TEST(read.create_index() == with_plain_metrics().create_index());
    BOOST_TEST(metrics_of(read).nodes_evaluated() == 0);
  }
}

BOOST_AUTO_TEST_CASE(only_the_fields_asked_for_are_parsed) {
  pb::Placement read;
  parse_only(with_plain_metrics().SerializeAsString(),
             {pb::Placement::kWaitsForFieldNumber, pb::Placement::kCreateIndexFieldNumber}, read);
  BOOST_TEST(same(read, from_json<pb::Placement>(R"({"WaitsFor": ["b", "c"], "CreateIndex": 5})")));
  BOOST_TEST(!same(read, with_plain_metrics()));
}

BOOST_AUTO_TEST_CASE(damage_is_found_even_in_a_field_that_is_passed_over) {
  const auto cut = with_plain_metrics().SerializeAsString().substr(0, 2);
  pb::Placement read;
  BOOST_CHECK_THROW(parse(cut, read), std::runtime_error);
  BOOST_CHECK_THROW(parse_only(cut, {}, read), std::runtime_error);
  BOOST_CHECK_THROW(parse_only(std::string(3, '\0'), {}, read), std::runtime_error);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::state::testing
