#include "spec/job/services.hpp"

#include <absl/strings/str_replace.h>
#include <boost/test/unit_test.hpp>

#include "spec/job/impact.hpp"
#include "tests/spec/configs.hpp"
#include "tests/spec/jobs.hpp"

namespace troupe::spec::testing {
namespace {

// A semicolon stands for a line's end.
std::string service(const std::string& inner) {
  return absl::StrReplaceAll("service {;" + inner + ";};", {{";", "\n"}});
}

std::string check(const std::string& inner) {
  return R"(check {;interval = "1s";timeout = "1s";)" + inner + ";};";
}

lines in_group(const std::string& inner) {
  return {.group = "network {\nport \"http\" {}\n}\n" + service(inner)};
}

BOOST_AUTO_TEST_SUITE(service_blocks)

BOOST_AUTO_TEST_CASE(defaults_are_nomads_and_a_second_pass_changes_nothing) {
  const auto own = check(R"(type = "Script";command = "a";check_restart { grace = "9s" })") +
                   check(R"(type = "script";command = "b")") + "check_restart { limit = 3 }";
  pb::Job job = lines{.group = service("") + service(R"(name = "${JOB}-x")"), .task = service(own)}
                    .admitted();
  const auto& group = job.task_groups(0);
  const auto& first = group.services(0);
  BOOST_TEST(fmt::format("{} {} {} {} {}", first.name(), first.provider(), first.address_mode(),
                         first.on_update(),
                         group.services(1).name()) == "web-app consul auto require_healthy web-x");
  std::string seen;
  for (const auto& one : group.tasks(0).services(0).checks()) {
    seen += fmt::format("{} {} {} {} {}; ", one.name(), one.type(), one.task(),
                        one.check_restart().limit(), one.check_restart().grace() / 1'000'000'000);
  }
  BOOST_TEST(seen == R"(service: "web-app-main" check script main 3 9; )"
                     R"(service: "web-app-main" check script main 3 1; )");
  const pb::Job once = job;
  value_of(admit(job));
  BOOST_TEST(same_specification(once, job));
}

BOOST_AUTO_TEST_CASE(the_servers_provider_is_only_a_default) {
  pb::Job job = lines{.group = service(R"(provider = "consul")"), .task = service("")}.parsed();
  choose_service_provider(job, "nomad");
  value_of(admit(job));
  BOOST_TEST(job.task_groups(0).services(0).provider() == "consul");
  BOOST_TEST(job.task_groups(0).tasks(0).services(0).provider() == "nomad");
}

BOOST_AUTO_TEST_CASE(mistakes_are_named) {
  const std::string tcp = R"(type = "tcp";port = "http";)";
  const std::string http = R"(type = "http";port = "http";)";
  for (const auto& [inner, complaint] : std::vector<std::pair<std::string, std::string>>{
           {R"(name = "a_b")", R"(service "a_b": name must suit DNS)"},
           {R"(provider = "etcd")", "provider"},
           {R"(port = "htp")", R"(port "htp" is not in a network block; did you mean "http"?)"},
           {R"(port = "70000")", "port"},
           {R"(address = "a";address_mode = "host")", "when address is set"},
           {R"(address_mode = "driver")", "needs a task"},
           {R"(task = "gone")", R"(task "gone" is not in the group)"},
           {"};service {", "another service has this name and port"},
           {check(R"(type = "tcp")"), "port is needed"},
           {check(R"(type = "script";command = "a")"), "task is needed"},
           {check(R"(type = "ping";port = "http")"), "type"},
           {"check {;" + tcp + "}", "interval"},
           {check(http), "path must be set"},
           {check(http + R"(path = "http://a/b")"), "with no host"},
           {check(http + R"(path = "/";header { A = ["b\r\nC: d"] })"), "each of one line"},
           {check(tcp + R"(on_update = "ignore";check_restart { limit = 1 })"), "cannot go with"},
           {check(tcp + "failures_before_warning = 2"), "failures_before_warning"},
       }) {
    expect_text(in_group(inner).refusal(), complaint);
  }
}

BOOST_AUTO_TEST_CASE(what_only_the_node_knows_passes) {
  BOOST_TEST(in_group(R"(name = "db-${NOMAD_ALLOC_INDEX}";port = "${NOMAD_META_port}";)" +
                      check(R"(type = "http";port = "8080";path = "health?at=a:b")"))
                 .refusal() == "no error");
}

BOOST_FIXTURE_TEST_CASE(dev_mode_uses_the_built_in_registry, config_folder) {
  const auto provider = [&](const std::string& text) {
    return value_of(load(a_server + text)).config.server().default_service_provider();
  };
  BOOST_TEST(provider("") == "consul");
  expect_text(error_of(load(a_server + R"(server { default_service_provider = "etcd" })")),
              "default_service_provider");
  sources.dev = true;
  BOOST_TEST(provider("") == "nomad");
  BOOST_TEST(provider(R"(server { default_service_provider = "consul" })") == "consul");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::spec::testing
