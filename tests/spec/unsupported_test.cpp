// Keeps docs/unsupported.md true: each row's example is refused by the row's name, and each thing
// that the schemas refuse has a row.
#include <boost/test/unit_test.hpp>
#include <set>

#include "spec/schema/fields.hpp"
#include "spec/text/file.hpp"
#include "spec/text/words.hpp"
#include "tests/spec/configs.hpp"
#include "tests/spec/jobs.hpp"

namespace troupe::spec::testing {
namespace {

struct row {
  std::string place;
  std::string name;
  std::string example;
};

// From lines such as: | task | `template` | `template {}` |
std::vector<row> documented() {
  const std::string page = value_of(read_file(TROUPE_DOCS "/unsupported.md"));
  std::vector<row> rows;
  for (const std::string_view line : split(page, "\n")) {
    const auto quoted = split(line, "`");
    if (!line.starts_with('|') || quoted.size() < 5) continue;
    rows.push_back(
        {std::string(trim(split(line, "|")[1])), std::string(quoted[1]), std::string(quoted[3])});
  }
  return rows;
}

std::string job_refusal(const row& each) {
  if (each.place == "JSON job") {
    pb::Job job = value_of(parse("{" + each.example + "}")).job;
    return error_of(admit(job));
  }
  std::string text = each.example;
  // A table cell has one line, and HCL2 wants each inner block on its own.
  for (const auto& [from, to] : {std::pair("{ ", "{\n"), std::pair(" }", "\n}")}) {
    text = fmt::to_string(fmt::join(split(text, from), to));
  }
  if (each.name == "driver") return lines{.driver = std::string(split(text, "\"")[1])}.refusal();
  if (each.place == "job") return lines{.job = text}.refusal();
  if (each.place == "group") return lines{.group = text}.refusal();
  if (each.place == "task") return lines{.task = text}.refusal();
  return lines{.config = text, .driver = std::string(words(each.place)[0])}.refusal();
}

void collect_refused(const Descriptor& type, std::set<std::string>& names) {
  for (const field& each : schema_of(type).fields) {
    const auto& options = each.descriptor->options();
    for (const auto key : words(options.GetExtension(pb::refused_keys))) names.emplace(key);
    if (each.refused) {
      names.emplace(each.name);
    } else if (each.shape == field_shape::block && !options.GetExtension(pb::internal)) {
      collect_refused(*each.descriptor->message_type(), names);
    }
  }
}

BOOST_AUTO_TEST_SUITE(unsupported_page)

BOOST_FIXTURE_TEST_CASE(each_example_is_refused_by_name, config_folder) {
  for (const row& each : documented()) {
    const std::string refusal = each.place == "agent"
                                    ? error_of(load(a_server + a_client + each.example))
                                    : job_refusal(each);
    const bool named = std::ranges::any_of(split(refusal, "\n"), [&](std::string_view line) {
      return line.find(each.name) != std::string_view::npos &&
             line.find("not supported") != std::string_view::npos;
    });
    BOOST_CHECK_MESSAGE(named, each.example << " gives: " << refusal);
  }
}

BOOST_AUTO_TEST_CASE(each_refused_field_has_a_row) {
  std::set<std::string> missing;
  collect_refused(*pb::Job::descriptor(), missing);
  collect_refused(*pb::AgentFile::descriptor(), missing);
  BOOST_REQUIRE(missing.contains("connect"));
  for (const row& each : documented()) missing.erase(std::string(split(each.name, ".").back()));
  BOOST_CHECK_EQUAL(fmt::to_string(fmt::join(missing, " ")), "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::spec::testing
