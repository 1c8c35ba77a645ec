#include "spec/drivers/programs.hpp"

#include "tests/spec/configs.hpp"
#include "tests/spec/jobs.hpp"

namespace troupe::spec::testing {
namespace {

const std::string volume = "volume \"v\" {\ntype = \"host\"\nsource = \"db\"\n}";

std::string mount(const std::string& more) {
  return "volume_mount {\nvolume = \"v\"\n" + more + "\n}";
}

BOOST_AUTO_TEST_SUITE(programs)

BOOST_AUTO_TEST_CASE(java_is_given_its_options_before_its_jar) {
  const pb::Job job = lines{.config =
                                "jar_path = \"local/a.jar\"\nargs = [1]\n"
                                "jvm_options = [\"-Xmx1g\"]\nclass_path = \"lib\"",
                            .driver = "java"}
                          .admitted();
  const auto read = value_of(read_program_config("java", job.task_groups(0).tasks(0).config()));
  BOOST_CHECK_EQUAL(fmt::to_string(fmt::join(read.words, " ")),
                    "java -Xmx1g -cp lib -jar local/a.jar 1");
}

BOOST_AUTO_TEST_CASE(faults_in_configs_and_mounts_are_named) {
  const std::string there = "destination = \"/db\"\n";
  for (const auto& [written, message] : std::vector<std::pair<lines, std::string>>{
           {{.config = "", .driver = "java"}, "java needs a jar_path or a class"},
           {{.config = R"(pid_mode = "hots")", .driver = "exec"}, "pid_mode"},
           {{.config = R"(cap_add = ["net_rw"])", .driver = "exec"}, "net_raw"},
           {{.config = R"(pid_mode = "host")"}, R"(raw_exec has no setting "pid_mode")"},
           {{.task = mount(there), .driver = "exec"}, "not one of the group's volumes"},
           {{.group = volume, .task = mount(there)}, "raw_exec cannot mount"},
           {{.group = volume, .task = mount("destination = \"/a/..\""), .driver = "exec"},
            "beneath the task's root"},
           {{.group = volume,
             .task = mount(there + "propagation_mode = \"bidirectional\""),
             .driver = "exec"},
            "not supported by exec"}}) {
    expect_text(written.refusal(), message);
  }
}

BOOST_FIXTURE_TEST_CASE(a_nodes_rules_come_from_its_plugin_and_client, config_folder) {
  const auto with = [&](const std::string& more) { return load(a_server + a_client + more); };
  const auto config = value_of(with(R"(
    plugin "exec" { config { default_pid_mode = "host" allow_caps = [] } }
    client { chroot_env { "/opt" = "/srv" } })"))
                          .config;
  findings found;
  const auto rules = isolation_rules_of("exec", config, found);
  BOOST_CHECK(rules.pid_mode == "host" && rules.allowed == 0U && rules.system_folders.size() == 1);
  BOOST_CHECK(!isolation_rules_of("java", config, found).allowed);
  expect_text(error_of(with(R"(client { chroot_env { "/opt" = "/" } })")), "chroot_env");
  expect_text(error_of(with(R"(client { cgroup_parent = "../x" })")), "cgroup_parent");
  expect_text(error_of(with(R"(client { host_volume "a" { path = "b" } })")), "absolute");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::spec::testing
