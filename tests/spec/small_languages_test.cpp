// Durations, ranges, cron and filters.
#include <absl/time/time.h>
#include <boost/test/unit_test.hpp>
#include <random>

#include "spec/cron/schedule.hpp"
#include "spec/filter/fields.hpp"
#include "spec/filter/filter.hpp"
#include "spec/text/duration.hpp"
#include "spec/text/ranges.hpp"
#include "state/schema/records.pb.h"
#include "tests/spec/jobs.hpp"

namespace troupe::spec::testing {
namespace {

using namespace std::chrono_literals;

BOOST_AUTO_TEST_SUITE(text)

BOOST_AUTO_TEST_CASE(durations_read_and_print_as_in_go) {
  BOOST_CHECK(value_of(parse_duration("1h30m.5s")) == 90min + 500ms);
  BOOST_CHECK(value_of(parse_duration("-1.5µs")) == -1500ns);
  BOOST_CHECK(value_of(parse_duration("0")) == 0s);
  for (const char* bad : {"", "5", "s", "1d", "1.2.3s", "1 s", "--1s", "3000000h"}) {
    BOOST_CHECK_MESSAGE(!parse_duration(bad), bad);
  }
  BOOST_CHECK_EQUAL(format_duration(0s), "0s");
  BOOST_CHECK_EQUAL(format_duration(1050us), "1.05ms");
  BOOST_CHECK_EQUAL(format_duration(1h), "1h0m0s");
  BOOST_CHECK_EQUAL(format_duration(-90s), "-1m30s");
  std::mt19937_64 random(1);
  for (unsigned round = 0; round < 1000; ++round) {
    const duration any(static_cast<std::int64_t>(random()) >> (round % 64));
    BOOST_CHECK_EQUAL(value_of(parse_duration(format_duration(any))).count(), any.count());
  }
}

BOOST_AUTO_TEST_CASE(ranges_are_sorted_without_repeats) {
  BOOST_CHECK(value_of(parse_ranges("82, 22,80-83,")) == (std::vector{22, 80, 81, 82, 83}));
  BOOST_CHECK(value_of(parse_ranges("")).empty());
  for (const char* bad : {"3-1", "65536", "-1", "1-2-3", "ssh"})
    BOOST_CHECK_MESSAGE(!parse_ranges(bad), bad);
}

BOOST_AUTO_TEST_SUITE_END()

// The next launches after a moment in UTC, each as `format` in UTC, or the error.
std::string launches(std::initializer_list<const char*> crons, const char* from, int count,
                     const char* format, const char* zone = "UTC") {
  pb::PeriodicConfig periodic;
  for (const char* cron : crons) periodic.add_crons(cron);
  periodic.set_time_zone(zone);
  absl::Time moment;
  BOOST_REQUIRE(absl::ParseTime("%Y-%m-%d %H:%M", from, &moment, nullptr));
  std::vector<std::string> found;
  while (count-- > 0) {
    const auto next = next_launch(periodic, from_nanos(absl::ToUnixNanos(moment)));
    if (!next) return next.error().message;
    if (!*next) break;
    moment = absl::FromUnixNanos(to_nanos(**next));
    found.push_back(absl::FormatTime(format, moment, absl::UTCTimeZone()));
  }
  return fmt::to_string(fmt::join(found, " "));
}

std::string days(const char* cron) { return launches({cron}, "2024-01-01 00:00", 3, "%y-%m-%d"); }

BOOST_AUTO_TEST_SUITE(cron)

BOOST_AUTO_TEST_CASE(six_fields_end_in_a_year_and_seven_start_with_seconds) {
  const auto times = [](std::initializer_list<const char*> crons) {
    return launches(crons, "2024-01-01 00:00", 3, "%H:%M:%S");
  };
  BOOST_CHECK_EQUAL(times({"*/2 * * * *"}), "00:02:00 00:04:00 00:06:00");
  BOOST_CHECK_EQUAL(times({"*/2 * * * * *"}), "00:02:00 00:04:00 00:06:00");
  BOOST_CHECK_EQUAL(times({"*/2 * * * * * *"}), "00:00:02 00:00:04 00:00:06");
  BOOST_CHECK_EQUAL(times({"0 22-1 * * *"}), "01:00:00 22:00:00 23:00:00");
  BOOST_CHECK_EQUAL(times({"@hourly", "0,45/10 1 * * *"}), "01:00:00 01:45:00 01:55:00");
  BOOST_CHECK_EQUAL(days("0 0 1 1 * 2025,2027"), "25-01-01 27-01-01");
}

BOOST_AUTO_TEST_CASE(days_of_the_month_and_week) {
  BOOST_CHECK_EQUAL(days("@weekly"), "24-01-07 24-01-14 24-01-21");
  BOOST_CHECK_EQUAL(days("0 0 ? FEB fri-7"), "24-02-02 24-02-03 24-02-04");
  BOOST_CHECK_EQUAL(days("0 0 3 * sat"), "24-01-03 24-01-06 24-01-13");
  BOOST_CHECK_EQUAL(days("0 0 L * *"), "24-01-31 24-02-29 24-03-31");
  BOOST_CHECK_EQUAL(days("0 0 LW * *"), "24-01-31 24-02-29 24-03-29");
  BOOST_CHECK_EQUAL(days("0 0 1W 6,9,10 *"), "24-06-03 24-09-02 24-10-01");
  BOOST_CHECK_EQUAL(days("0 0 * * 5L"), "24-01-26 24-02-23 24-03-29");
  BOOST_CHECK_EQUAL(days("0 0 * * mon#5"), "24-01-29 24-04-29 24-07-29");
  BOOST_CHECK_EQUAL(days("0 0 29 2 *"), "24-02-29 28-02-29 32-02-29");
  BOOST_CHECK_EQUAL(days("0 0 30 2 *"), "");
}

// Berlin's clocks went forward at 01:00 UTC on 31 March 2024, and back at 01:00 UTC on 27 October.
BOOST_AUTO_TEST_CASE(a_change_of_clocks_neither_skips_nor_repeats_a_launch) {
  const auto berlin = [](const char* cron, const char* from) {
    return launches({cron}, from, 4, "%d/%H:%M", "Europe/Berlin");
  };
  BOOST_CHECK_EQUAL(berlin("30 2 * * *", "2024-03-30 00:00"),
                    "30/01:30 31/01:00 01/00:30 02/00:30");
  BOOST_CHECK_EQUAL(berlin("0,30 2,3 * * *", "2024-03-31 00:00"),
                    "31/01:00 31/01:30 01/00:00 01/00:30");
  BOOST_CHECK_EQUAL(berlin("30 2 * * *", "2024-10-26 00:00"),
                    "26/00:30 27/00:30 28/01:30 29/01:30");
  BOOST_CHECK_EQUAL(berlin("30 2 * * *", "2024-10-27 01:10"),
                    "28/01:30 29/01:30 30/01:30 31/01:30");
  BOOST_CHECK_EQUAL(berlin("15 * * * *", "2024-03-31 00:00"),
                    "31/00:15 31/01:15 31/02:15 31/03:15");
  BOOST_CHECK_EQUAL(berlin("*/30 * * * *", "2024-10-27 00:10"),
                    "27/00:30 27/01:00 27/01:30 27/02:00");
}

BOOST_AUTO_TEST_CASE(faults_are_named) {
  expect_text(days("* * * *"), "5 to 7 fields");
  expect_text(days("0 24 * * *"), R"(the hour is "24", but must be from 0 to 23)");
  expect_text(days("*/0 * * * *"), "is not a value, range or step");
  expect_text(days("0 0 * * 1#6"), "from 1 to 5");
  expect_text(days("0 0 0 * * 5"), "the day of the month");
  for (const char* zone : {"Mars/Olympus", "/etc/localtime", "../zoneinfo/UTC"}) {
    expect_text(launches({"@daily"}, "2024-01-01 00:00", 1, "", zone), "is not a zone");
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(filters)

BOOST_AUTO_TEST_CASE(each_operator_selects) {
  const pb::Job job =
      lines{.job = "datacenters = [\"east\"]\nmeta = { team = \"ops\", \"a.b\" = 1 }",
            .config = "command = \"/bin/sh\"\nargs = [\"-c\"]"}
          .admitted();
  const auto matches = [&](const std::string& text) {
    const auto compiled = value_of(filter::compile(text, *pb::Job::descriptor()));
    pb::Job part;
    state::parse_excerpt(job.SerializeAsString(), fields_in_filter(text, *pb::Job::descriptor()),
                         part);
    BOOST_TEST(part.ByteSizeLong() < job.ByteSizeLong() / 2, text);
    BOOST_TEST(compiled.matches(part) == compiled.matches(job), text);
    return compiled.matches(job);
  };
  for (const char* text : {R"(ID == "web")",
                           "ID == web",
                           R"(Name != `api`)",
                           "Priority == 50",
                           "Stop == false",
                           R"(Name matches "b$")",
                           R"(Name not matches "^b")",
                           R"("eb" in Name)",
                           R"(Datacenters contains "east")",
                           R"("eas" not in Datacenters)",
                           "team in Meta",
                           R"(Meta.team == "ops")",
                           R"(Meta["a.b"] == 1)",
                           R"("/Meta/a.b" == "1")",
                           R"(Meta.none != "x")",
                           "Meta.none is empty",
                           "Meta is not empty",
                           "Periodic is nil",
                           "Update is not nil",
                           "Periodic.Enabled != true",
                           "TaskGroups.0.Count == 1",
                           "TaskGroups.1.Count != 1",
                           R"("-c" in TaskGroups.0.Tasks.0.Config.args)",
                           "ID == a and ID == b or ID == web",
                           "not (ID == a or ID == b) and not ID == c"}) {
    BOOST_CHECK_MESSAGE(matches(text), text);
    BOOST_CHECK_MESSAGE(!matches(fmt::format("not ({})", text)), text);
  }
  BOOST_CHECK(matches(" "));
}

BOOST_AUTO_TEST_CASE(enums_match_by_their_text) {
  pb::Evaluation evaluation;
  evaluation.set_status(pb::EVAL_BLOCKED);
  BOOST_CHECK(value_of(filter::compile(R"(Status == "blocked")", *evaluation.GetDescriptor()))
                  .matches(evaluation));
}

BOOST_AUTO_TEST_CASE(faults_are_found_before_anything_is_matched) {
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, const char*>>{
           {"Nmae == a", R"(did you mean "Name"?)"},
           {"Tasks is empty", "no field"},
           {"Name = a", "filter:1:6: error: expected ==, !="},
           {"Priority == high", "this is a number"},
           {"Datacenters == a", "this is a list"},
           {"TaskGroups.Name == a", "an index must follow"},
           {"Name.Length == 1", "Name has no fields"},
           {R"(Name matches "(")", "missing )"},
           {"(ID == a", "to match"},
           {"ID == a b", R"("and", "or" or the end)"},
           {std::string(500, '('), "nested more than"},
           {std::string(9000, ' '), "longer than 8192 bytes"}}) {
    expect_text(error_of(filter::compile(text, *pb::Job::descriptor())), message);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::spec::testing
