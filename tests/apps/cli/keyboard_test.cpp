#include "apps/cli/keyboard.hpp"

#include <boost/test/unit_test.hpp>

namespace troupe::cli {
namespace {

// Types one key at a time, as a person does.
std::string passed_on(std::string_view keys, std::optional<char> escape = '~') {
  escape_watch watch(escape);
  std::string passed;
  for (const char& key : keys) passed += watch.filter({&key, 1}).value_or("<end>");
  return passed;
}

BOOST_AUTO_TEST_CASE(the_escape_character_counts_only_at_the_start_of_a_line) {
  BOOST_TEST(passed_on("~.") == "<end>");
  BOOST_TEST(passed_on("ls\r~.") == "ls\r<end>");
  BOOST_TEST(passed_on("cd ~.") == "cd ~.");
  BOOST_TEST(passed_on("~~.") == "~.");
  BOOST_TEST(passed_on("~/bin\r~\r~.") == "~/bin\r~\r<end>");
  BOOST_TEST(passed_on("~.\r#.", '#') == "~.\r<end>");
  BOOST_TEST(passed_on("~.", std::nullopt) == "~.");
}

}  // namespace
}  // namespace troupe::cli
