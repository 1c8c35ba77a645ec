#include "net/gateway/row_changes.hpp"

#include <boost/test/unit_test.hpp>

namespace troupe::gateway {

namespace {

std::string abridge_rows(std::string_view before, std::string_view after) {
  row_changes series;
  // With a space, so that the same rows still come as a change.
  series.abridge(std::string(before) + ' ');
  return series.abridge(after).value();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(abridged_rows)

BOOST_AUTO_TEST_CASE(the_same_reply_is_no_change) {
  row_changes series;
  BOOST_TEST(series.abridge("null").has_value());
  BOOST_TEST(!series.abridge("null").has_value());
}

BOOST_AUTO_TEST_CASE(runs_of_known_rows_become_ranges) {
  const auto* before = R"([{"a":1},{"a":2},{"a":3}])";
  BOOST_TEST(abridge_rows(before, before) == "[[0,3]]");
  BOOST_TEST(abridge_rows(before, R"([{"a":0},{"a":1},{"a":2}])") == R"([{"a":0},[0,2]])");
  BOOST_TEST(abridge_rows(before, R"([{"a":3},{"a":1},{"a":1}])") == "[[2,3],[0,1],[0,1]]");
  BOOST_TEST(abridge_rows(before, "[]") == "[]");
  BOOST_TEST(abridge_rows("null", before) == before);
}

BOOST_AUTO_TEST_CASE(only_the_top_level_rows_count) {
  const auto* before =
      R"({"Groups":[{"a":1}],"Deep":{"Rows":[{"a":1}]},"Rows":[{"a":[{}]}],"N":1})";
  BOOST_TEST(abridge_rows(before, before) ==
             R"({"Groups":[{"a":1}],"Deep":{"Rows":[{"a":1}]},"Rows":[[0,1]],"N":1})");
  BOOST_TEST(abridge_rows(R"(["a","b"])", R"(["a","b"])") == R"(["a","b"])");
}

BOOST_AUTO_TEST_CASE(text_is_never_taken_for_structure) {
  const auto* before = R"({"Note":"\"Rows\":[{}]","Rows":[{"a":"}],\\"},{"a":"\"{"}]})";
  BOOST_TEST(abridge_rows(before, before) == R"({"Note":"\"Rows\":[{}]","Rows":[[0,2]]})");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace troupe::gateway
