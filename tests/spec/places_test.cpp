// Faults that checks find in a record are shown at their places in its file.
#include <boost/test/unit_test.hpp>

#include "spec/job/locate.hpp"
#include "spec/text/words.hpp"
#include "tests/spec/configs.hpp"
#include "tests/spec/jobs.hpp"

namespace troupe::spec::testing {
namespace {

std::string refusal_of(const std::string& text) {
  const job_file input{.file = {"j", text}};
  pb::Job job = value_of(parse_job(input)).job;
  return locate(input, error_of(admit(job)), "error");
}

// "line:column" of each fault.
std::string places_in(const std::string& shown) {
  std::vector<std::string_view> places;
  for (const std::string_view line : split(shown, "\n")) {
    if (line.starts_with("j:")) places.push_back(line.substr(2, line.find(": ") - 2));
  }
  return fmt::to_string(fmt::join(places, " "));
}

BOOST_AUTO_TEST_SUITE(places)

BOOST_AUTO_TEST_CASE(all_faults_come_in_the_order_of_the_file) {
  BOOST_CHECK_EQUAL(
      refusal_of(R"(job "web" {
  task "t" {
    driver = "raw_exec"
    resources { memory = 5 }
    config { command = "/bin/true" }
  }
  type = "bach"
})"),
      R"(j:4:17: error: group "t": task "t": resources: memory is 5, but must be from 10 to 1000000000
    4 |     resources { memory = 5 }
      |                 ^^^^^^^^^^
j:7:3: error: type is "bach", but must be one of: service, batch, system, sysbatch; did you mean "batch"?
    7 |   type = "bach"
      |   ^^^^^^^^^^^^^)");
}

BOOST_AUTO_TEST_CASE(a_path_leads_to_the_setting_or_its_nearest_block) {
  const job_file input{.file = {"j", R"(job "web" {
  update { stagger = "-1s" }
  dynamic "group" {
    for_each = ["a"]
    labels   = [group.value]
    content {
      update { canary = 1 }
      task "t" {
        env = { A = 1, "B=" = 2 }
        service { name = "one" }
        service { name = "two" }
        constraint { operator = "x" }
        constraint { operator = "y" }
        config {
          mounts = [{ to = 1 }, { ot = 2 }]
        }
      }
      task "u" {}
      task "u" {}
    }
  }
})"}};
  for (const auto& [fault, place] : std::initializer_list<std::pair<const char*, const char*>>{
           {"the job is too large", "1:1"},
           {R"(group "a": it has no leader)", "3:3"},
           {R"(group "a": update: stagger is -1s)", "2:12"},
           {R"(group "a": update: canary is 1)", "7:16"},
           {R"(group "a": task "t": env: "B=" cannot be)", "9:24"},
           {R"(group "a": task "t": service "one": it has no port)", "10:9"},
           {R"(group "a": task "t": constraint: there is no operator "x")", "12:22"},
           {R"(group "a": task "t": constraint: operator needs an attribute)", "8:7"},
           {R"(group "a": task "t": config: mounts: it has no setting "ot")", "15:35"},
           {R"(group "a": task "t": config.mounts is not supported)", "15:11"},
           {R"(group "a": task "t": resources: memory is 5)", "8:7"},
           {R"(group "a": task "u": another task has this name)", "19:7"},
           {"group \"a\": task \"u\": no driver\ngroup \"a\": task \"u\": no driver",
            "18:7 19:7"}}) {
    BOOST_TEST_INFO(fault);
    BOOST_CHECK_EQUAL(places_in(locate(input, fault, "error")), place);
  }
}

BOOST_AUTO_TEST_CASE(json_jobs_have_places_too) {
  expect_text(refusal_of(R"({"job": {"ID": "a", "TaskGroups": [{"Name": "f"}, {"Name": "g",
    "Tasks": [{"Name": "t", "Resources": {
      "MemoryMB": 5}}]}]}})"),
              R"(j:3:7: error: group "g": task "t": resources: memory is 5)");
  const std::string unknown =
      error_of(parse("{\"Priorty\": 3, \"Idle\": {\"A\": 0},\n\"TaskGroups\": [{\"Cuont\": 1}]}"));
  expect_text(unknown,
              R"(test.hcl:1:2: error: Job has no field "Priorty"; did you mean "Priority"?)");
  expect_text(unknown, R"(test.hcl:2:17: error: TaskGroup has no field "Cuont")");
  BOOST_CHECK(unknown.find("field \"Idle\"") == std::string::npos);
  expect_text(error_of(parse("{\"ID\": \"é\",\n\"Name\": \"é\", ?}")), "test.hcl:2:14: error: ");
}

BOOST_FIXTURE_TEST_CASE(a_config_is_faulted_in_the_file_that_counts, config_folder) {
  write("b.json", "{\"client\": {\n\"max_dynamic_port\": 10},\n\"acl\": {\"enabled\": false}}");
  sources.flags.set_log_level("loud");
  const std::string shown = error_of(load(
      a_client +
      "client { max_dynamic_port = 30000 }\nacl { token_ttl = \"-1s\" }\nlog_level = \"warn\""));
  expect_text(shown, "b.json:2:1: error: client: max_dynamic_port is 10");
  expect_text(shown, "agent.hcl:7:7: error: acl: token_ttl");
  // A flag has no place.
  expect_text(shown, "\nlog_level is \"loud\"");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::spec::testing
