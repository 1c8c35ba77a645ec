// Reading flags and laying out text.
#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <sstream>

#include "apps/cli/diff.hpp"
#include "apps/cli/failure.hpp"
#include "apps/cli/flags.hpp"
#include "apps/cli/format.hpp"
#include "apps/cli/streams.hpp"
#include "apps/cli/terminal.hpp"
#include "state/json/codec.hpp"

namespace troupe::cli {
namespace {

using namespace std::chrono_literals;
using words = std::vector<std::string>;

arguments read(const words& given) {
  static const std::vector<flag> flags{{"detach", "", ""},
                                       {"f", "", ""},
                                       {"task", "name", "", "TROUPE_TEST_TASK"},
                                       {"var", "key=value", ""},
                                       {"n", "n", ""},
                                       {"wait", "duration", ""},
                                       refuse("insecure", "", "no TLS", "TROUPE_TEST_INSECURE")};
  return {flags, given};
}

std::string refusal(const words& given) {
  try {
    read(given);
  } catch (const misuse& mistake) {
    return mistake.what();
  }
  return "accepted";
}

struct screen {
  std::istringstream in;
  std::ostringstream out;
  terminal user{in, out, out, {.out = true}};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(flags)

BOOST_AUTO_TEST_CASE(take_every_go_spelling) {
  for (const words& given : {words{"-task=a"}, {"--task=a"}, {"-task", "a"}, {"--task", "a"}}) {
    BOOST_TEST(read(given).text("task") == "a");
  }
  BOOST_TEST(read({"-detach"}).on("detach"));
  BOOST_TEST(!read({"-detach=false"}).on("detach", true));
  BOOST_TEST(read({"-task="}).text("task", "default").empty());
  BOOST_TEST(read({"-task", "-f"}).text("task") == "-f");
  BOOST_TEST(read({"-task", "task"}).text("task") == "task");
  BOOST_TEST(read({"-var", "a=1", "-var=a=b=c"}).pairs("var").at("a") == "b=c");
  BOOST_CHECK(read({"-wait=1m30s"}).time("wait") == 90s);
}

BOOST_AUTO_TEST_CASE(end_at_the_first_operand) {
  BOOST_TEST(read({"-detach", "false", "-f"}).operands() == (words{"false", "-f"}));
  BOOST_TEST(read({"-f", "-"}).operands() == words{"-"});
  BOOST_TEST(read({"--", "-f", ""}).operands() == (words{"-f", ""}));
  BOOST_TEST(read({"-f", "--"}).operands().empty());
}

BOOST_AUTO_TEST_CASE(name_each_mistake) {
  BOOST_TEST(refusal({"-detahc"}) == R"(Unknown flag -detahc. Did you mean "-detach"?)");
  BOOST_TEST(refusal({"--elsewhere=1"}) == "Unknown flag -elsewhere.");
  BOOST_TEST(refusal({"-task"}) == "-task needs a value: -task=<name>");
  BOOST_TEST(refusal({"-f=maybe"}) == R"(-f must be true or false, not "maybe")");
  BOOST_TEST(refusal({"-n", "-1"}) == R"(-n must be a whole number, 0 or more, not "-1")");
  BOOST_TEST(refusal({"-var", "a"}) == R"(-var must have the form key=value, not "a")");
  BOOST_TEST(refusal({"-wait=soon"}).starts_with("-wait must be a duration"));
  BOOST_TEST(refusal({"-insecure"}) == "-insecure is not supported: no TLS");
  BOOST_TEST(refusal({"-insecure=false"}) == "accepted");
}

BOOST_AUTO_TEST_CASE(outrank_variables) {
  ::setenv("TROUPE_TEST_TASK", "b", 1);
  BOOST_TEST(read({}).text("task") == "b");
  BOOST_TEST(read({"-task=a"}).text("task") == "a");
  ::setenv("TROUPE_TEST_INSECURE", "yes", 1);
  BOOST_TEST(refusal({}) == "TROUPE_TEST_INSECURE is not supported: no TLS");
  ::unsetenv("TROUPE_TEST_TASK");
  ::unsetenv("TROUPE_TEST_INSECURE");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(layout)

BOOST_AUTO_TEST_CASE(columns_align_by_characters) {
  BOOST_TEST(table({{"ID", "Class", "N"}, {"naïve", "", 12}, {"a\nb", true, 3}}) ==
             "ID      Class   N\n"
             "naïve   <none>  12\n"
             "a\\x0ab  true    3\n");
  BOOST_TEST(fields({{"ID", "web"}, {"Node Pool", ""}}) == "ID        = web\nNode Pool = <none>\n");
}

BOOST_AUTO_TEST_CASE(times_and_sizes) {
  const instant then = from_nanos(1'700'000'000'000'000'000);
  BOOST_TEST(age(then, then + 200ms) == "0s ago");
  BOOST_TEST(age(then, then + 3h + 5min + 9s) == "3h5m ago");
  BOOST_TEST(age(then + 49h, then) == "2d1h from now");
  BOOST_TEST(date(to_nanos(then), "UTC") == "2023-11-14T22:13:20Z");
  BOOST_TEST(date(to_nanos(then), "Asia/Kathmandu") == "2023-11-15T03:58:20+05:45");
  BOOST_TEST(date(0).empty());
  BOOST_TEST(size(0) + size(4096) + megabytes(64) + megabytes(100000) == "0 B4.0 KiB64 MiB98 GiB");
}

BOOST_FIXTURE_TEST_CASE(diffs_line_up, screen) {
  pb::JobDiff diff;
  must(json::decode(R"({"Type":"Edited","ID":"web","TaskGroups":[{"Type":"Edited","Name":"app",
    "Updates":{"ignore":2,"canary":1},
    "Objects":[{"Type":"Edited","Name":"Update","Fields":[
      {"Type":"None","Name":"AutoRevert","Old":"false","New":"false"},
      {"Type":"Edited","Name":"Canary","Old":"0","New":"1"}]}],
    "Tasks":[{"Type":"Added","Name":"main","Annotations":["forces create"],
      "Fields":[{"Type":"Added","Name":"Driver","New":"raw_exec"}]}]}]})",
                    diff));
  user.use_colour(false);
  print_diff(user, diff, false);
  BOOST_TEST(out.str() == R"(+/- Job: "web"
+/- Task Group: "app" (1 canary, 2 ignore)
  +/- Update {
        AutoRevert: "false"
    +/- Canary:     "0" => "1"
      }
  +   Task: "main" (forces create)

)");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(safety)

BOOST_AUTO_TEST_CASE(control_characters_are_spelt_out) {
  BOOST_TEST(printable("é日\x1b[2J\r\xc2\x9b\xff\xe6\x97") ==
             R"(é日\x1b[2J\x0d\u009b\xff\xe6\x97)");
  BOOST_TEST(printable(std::string{'\xe2', '\x80', '\xae'}) == R"(\u202e)");
}

BOOST_FIXTURE_TEST_CASE(a_log_on_a_screen_keeps_only_its_colours, screen) {
  for (const char byte : std::string("\x1b[1;31m日\x1b[0m\x1b]0;x\a\x1b[2J\n\xe6")) {
    user.data({&byte, 1});
  }
  user.finish();
  BOOST_TEST(out.str() == "\x1b[1;31m日\x1b[0m\\x1b]0;x\\x07\\x1b[2J\n\\xe6");
}

BOOST_FIXTURE_TEST_CASE(a_pipe_gets_the_very_bytes, screen) {
  const std::string bytes("\0\xff\x1b[2J", 6);
  terminal(in, out, out, {}).data(bytes);
  BOOST_TEST(out.str() == bytes);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(streams)

BOOST_AUTO_TEST_CASE(last_lines_may_be_long) {
  const std::string long_line = std::string(100'000, 'x') + "\n";
  const std::string file = "a\nb\n" + long_line + "c";
  const end_reader read_end = [&](std::size_t bytes) {
    return file.substr(file.size() - std::min(bytes, file.size()));
  };
  BOOST_TEST(last_lines(read_end, 0).empty());
  BOOST_TEST(last_lines(read_end, 1) == "c");
  BOOST_CHECK(last_lines(read_end, 3) == "b\n" + long_line + "c");
  BOOST_CHECK(last_lines(read_end, 9) == file);
}

BOOST_AUTO_TEST_CASE(frames_may_be_cut_anywhere) {
  std::string data;
  const auto sink = unframe([&](std::string_view bytes) { data += bytes; });
  for (const char byte : std::string(R"({"Data":"b25l","File":"a}\"}\\"}{}{"Data":"dHdv"})")) {
    sink({&byte, 1});
  }
  BOOST_TEST(data == "onetwo");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace troupe::cli
