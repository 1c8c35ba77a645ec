#include <google/protobuf/util/message_differencer.h>
#include <boost/test/unit_test.hpp>
#include <limits>
#include <random>

#include "state/base/utf8.hpp"
#include "state/json/codec.hpp"
#include "tests/state/fixture.hpp"

namespace troupe::state::testing {
namespace {

template <class Record>
std::string refusal(std::string_view text,
                    json::unknown_keys unknown = json::unknown_keys::refuse) {
  Record into;
  const auto outcome = json::decode(text, into, unknown);
  return outcome ? "accepted" : outcome.error().message;
}

template <class Record>
std::string again(std::string_view text) {
  return json::encode(from_json<Record>(text));
}

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string nested(int depth) {
  std::string text = "1";
  for (int i = 0; i < depth; ++i) text = fmt::format(R"({{"a":{}}})", text);
  return text;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(json_suite)

BOOST_AUTO_TEST_CASE(unset_fields_are_zero_or_null) {
  BOOST_TEST(json::encode(pb::TaskState()) ==
             R"({"State":"pending","Failed":false,"Restarts":0,)"
             R"("LastRestart":"0001-01-01T00:00:00Z","StartedAt":"0001-01-01T00:00:00Z",)"
             R"("FinishedAt":"0001-01-01T00:00:00Z","Events":null})");
  BOOST_TEST(again<pb::EphemeralDisk>(R"({"Sticky":false,"Migrate":null})") ==
             R"({"Sticky":false,"Migrate":null,"SizeMB":null})");
}

BOOST_AUTO_TEST_CASE(names_follow_the_rule_and_internal_fields_stay_inside) {
  pb::Node node;
  node.set_secret_id("hush");
  const auto text = json::encode(node);
  BOOST_TEST((has(text, R"("HTTPAddr":)") && has(text, R"("TLSEnabled":)") && !has(text, "hush")));
  BOOST_TEST(json::name_of(*pb::Evaluation::descriptor()->FindFieldByName("failed_tg_allocs")) ==
             "FailedTGAllocs");
  BOOST_TEST(has(refusal<pb::Node>(R"({"SecretID":"x"})"), "SecretID: unknown"));
  BOOST_TEST(json::text_of(pb::CLIENT_LOST) == "lost");
}

BOOST_AUTO_TEST_CASE(integers_are_exact) {
  BOOST_TEST(from_json<pb::TaskState>(R"({"Restarts":18446744073709551615})").restarts() ==
             std::numeric_limits<std::uint64_t>::max());
  BOOST_TEST(
      again<pb::NodeCpu>(R"({"cpushares":-9223372036854775807,"TotalCpuCores":4.0,
                                    "ReservableCpuCores":[-1,3e2]})") ==
      R"({"CpuShares":-9223372036854775807,"TotalCpuCores":4,"ReservableCpuCores":[-1,300]})");
  for (const auto* bad : {"2147483648", "1.5", "\"1\"", "true", "[]", "1e300"}) {
    BOOST_TEST(has(refusal<pb::Port>(fmt::format(R"({{"To":{}}})", bad)), "To: expected a whole"));
  }
}

BOOST_AUTO_TEST_CASE(scores_are_finite_and_map_keys_sorted) {
  pb::NodeScore score;
  (*score.mutable_scores())["c"] = 0.25;
  (*score.mutable_scores())["b"] = std::numeric_limits<double>::quiet_NaN();
  (*score.mutable_scores())["a"] = -std::numeric_limits<double>::infinity();
  score.set_norm_score(1);
  BOOST_TEST(
      json::encode(score) ==
      R"({"NodeID":"","Scores":{"a":-1.7976931348623157e+308,"b":0,"c":0.25},"NormScore":1})");
}

BOOST_AUTO_TEST_CASE(free_form_values_are_plain_json) {
  constexpr std::string_view text = R"({"a":[1,2.5,null,{},[]],"b":{"c":false,"d":""},"e":0})";
  BOOST_TEST(again<google::protobuf::Struct>(text) == text);
  BOOST_TEST(has(again<pb::Task>(fmt::format(R"({{"Config":{}}})", text)), text));
}

BOOST_AUTO_TEST_CASE(dates_and_bytes) {
  const auto text = again<pb::TaskState>(
      R"({"StartedAt":"2024-02-29T03:00:10.120+03:00","FinishedAt":"1969-12-31T23:59:50Z",
          "LastRestart":"0001-01-01T00:00:00Z"})");
  BOOST_TEST(has(text, R"("0001-01-01T00:00:00Z","StartedAt":"2024-02-29T00:00:10.12Z",)"
                       R"("FinishedAt":"1969-12-31T23:59:50Z")"),
             text);
  BOOST_TEST(has(refusal<pb::TaskState>(R"({"StartedAt":"9999-01-01T00:00:00Z"})"), "a date"));
  BOOST_TEST(from_json<pb::Job>(R"({"Payload":"/wA="})").payload() == std::string("\xff\0", 2));
  BOOST_TEST(has(again<pb::Job>(R"({"Payload":"/wA="})"), R"("Payload":"/wA=")"));
}

BOOST_AUTO_TEST_CASE(text_is_escaped_and_mended) {
  std::string out;
  json::append_string(out, "\"\\\n\x01 привет \xff\xed\xa0\x80");
  BOOST_TEST(out == "\"\\\"\\\\\\n\\u0001 привет \uFFFD\uFFFD\uFFFD\uFFFD\"");
  BOOST_TEST(has(refusal<pb::Port>("{\"Label\":\"\xff\"}"), "not UTF-8"));
  BOOST_TEST(refusal<pb::Port>(R"({"Label":"\udc00"})") != "accepted");
}

BOOST_AUTO_TEST_CASE(concatenated_bytes_merge_as_protobuf_does) {
  const auto first = from_json<pb::Job>(
      R"({"Status":"a","Meta":{"k":"1","j":"1"},"Update":{"Canary":1},"Datacenters":["x"]})");
  const auto second = from_json<pb::Job>(
      R"({"ID":"i","Status":"b","Meta":{"k":"2"},"Update":{"Stagger":2},"Datacenters":["y"]})");
  pb::Job merged = first;
  merged.MergeFrom(second);
  std::string out;
  json::append(out, *pb::Job::descriptor(), first.SerializeAsString() + second.SerializeAsString());
  BOOST_TEST(out == json::encode(merged));
  BOOST_TEST(google::protobuf::util::MessageDifferencer::Equals(from_json<pb::Job>(out), merged));
}

BOOST_AUTO_TEST_CASE(any_bytes_give_valid_json) {
  const auto sound = from_json<pb::Job>(R"({"ID":"web","Meta":{"a":"b"},"TaskGroups":[{"Count":3,
      "Tasks":[{"Config":{"args":["x",1.5,{"y":null}]},"Resources":{"CPU":5}}]}]})")
                         .SerializeAsString();
  std::mt19937 random(sound.size());
  for (int round = 0; round < 300; ++round) {
    std::string bytes = sound;
    bytes[random() % bytes.size()] = static_cast<char>(random());
    std::string out;
    json::append(out, *pb::Job::descriptor(), bytes);
    BOOST_REQUIRE_MESSAGE(json::pretty(out) && is_utf8(out), out);
  }
}

BOOST_AUTO_TEST_CASE(errors_name_the_path_and_place) {
  BOOST_TEST(refusal<pb::Job>("\uFEFF{\"TaskGroups\": [{},\r\n{\"Name\": 7}]}") ==
             "TaskGroups[1].Name: expected a string, found 7 (line 2, column 10)");
  BOOST_TEST(has(refusal<pb::Node>(R"({"Status":"up"})"), R"(one of "initializing", "ready")"));
  for (const auto* bad : {"", "{not json", "{} {}", "{\"ID\":"}) {
    BOOST_TEST(has(refusal<pb::Job>(bad), "invalid JSON"));
  }
  BOOST_TEST(has(refusal<pb::Job>(std::string_view("{}\0x", 4)), "NUL"));
}

BOOST_AUTO_TEST_CASE(an_unknown_key_is_refused_only_if_it_asks_for_something) {
  BOOST_TEST(refusal<pb::Port>(R"({"A":null,"B":{"C":[0,"",false]},"To":1})") == "accepted");
  BOOST_TEST(has(refusal<pb::Port>(R"({"B":{"C":[0,"x"]}})"), "B: unknown"));
  BOOST_TEST(refusal<pb::Port>(R"({"B":{"C":[0,"x"]}})", json::unknown_keys::ignore) == "accepted");
}

BOOST_AUTO_TEST_CASE(whatever_nesting_is_accepted_can_be_read_back) {
  const auto job = [](int depth) {
    return fmt::format(R"({{"TaskGroups":[{{"Tasks":[{{"Config":{}}}]}}]}})", nested(depth));
  };
  pb::JobVersion version;
  *version.mutable_job() = from_json<pb::Job>(job(25));
  BOOST_TEST(pb::JobVersion().ParseFromString(version.SerializeAsString()));
  BOOST_TEST(has(refusal<pb::Job>(job(26)), "nested more than 30"));
  BOOST_TEST(!json::pretty(std::string(1'000'000, '[')));
}

BOOST_AUTO_TEST_CASE(lists_and_layout) {
  pb::Network network;
  const auto add = [&] { return network.add_dynamic_ports(); };
  BOOST_REQUIRE(json::decode_list(R"([{"To":1},{"To":2}])", add));
  BOOST_TEST(network.dynamic_ports(1).to() == 2);
  BOOST_TEST(!json::decode_list("{}", add));
  BOOST_TEST(
      json::pretty(R"({"a":[18446744073709551615,0.1],"b":{}})").value() ==
      "{\n    \"a\": [\n        18446744073709551615,\n        0.1\n    ],\n    \"b\": {}\n}");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace troupe::state::testing
