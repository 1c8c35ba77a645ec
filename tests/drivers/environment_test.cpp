#include <google/protobuf/text_format.h>

#include "drivers/base/signals.hpp"
#include "drivers/host/fingerprint.hpp"
#include "drivers/host/usage.hpp"
#include "drivers/task/setup.hpp"
#include "tests/drivers/scratch.hpp"

namespace troupe::drivers {
namespace {

using namespace testing;

template <class Message>
Message parsed(const std::string& text) {
  Message message;
  BOOST_REQUIRE(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

struct placed : scratch {
  pb::Node node = parsed<pb::Node>(R"(name: "n1" datacenter: "dc1"
      attributes {key: "kernel.name" value: "linux"} meta {key: "rack" value: "${node.class}"})");
  std::string region = "global";
  pb::Placement placement = parsed<pb::Placement>(R"(
      id: "0123456789" job_id: "web" task_group: "app" index: 3
      resources {
        tasks {name: "main" cpu: 120 memory_mb: 96 cores: [2, 3]}
        ports {label: "a-b" value: 2000 to: 80 host_ip: "::1"}
        ports {label: "old" value: 2001 host_ip: "10.0.0.1" task: "main"}
        ports {label: "old" value: 2002 host_ip: "10.0.0.1" task: "t-2"}})");
  pb::Job job = parsed<pb::Job>(R"(name: "web" payload: "bytes"
      parameterized {meta_optional: "extra"}
      meta {key: "my-key" value: "${node.datacenter}"} meta {key: "tier" value: "job"}
      task_groups {
        meta {key: "tier" value: "group"} meta {key: "zone" value: "group"}
        tasks {name: "main" meta {key: "zone" value: "task"}
               dispatch_payload {file: "in/put"}
               env {key: "OWN" value: "${NOMAD_META_tier}-${attr.kernel.name}"}
               env {key: "NOMAD_DC" value: "mine"}}})");
  // They share nothing, so that a test can change the records afterwards.
  state::shared<void> none;
  task_context context{.node = {none, &node},
                       .region = region,
                       .placement = {none, &placement},
                       .job = {none, &job},
                       .group = {none, &job.task_groups(0)},
                       .task = {none, &job.task_groups(0).tasks(0)},
                       .allocation_folder = path / "0123456789"};
};

BOOST_FIXTURE_TEST_SUITE(environment, placed)

BOOST_AUTO_TEST_CASE(a_task_gets_nomads_variables) {
  auto built = task_environment(context, {{"PATH", "/bin"}, {"NOMAD_REGION", "stale"}});
  for (const auto& [name, value] : variables{{"PATH", "/bin"},
                                             {"NOMAD_REGION", "global"},
                                             {"NOMAD_DC", "mine"},
                                             {"OWN", "group-linux"},
                                             {"NOMAD_ALLOC_NAME", "web.app[3]"},
                                             {"NOMAD_SHORT_ALLOC_ID", "01234567"},
                                             {"NOMAD_TASK_DIR", path / "0123456789/main/local"},
                                             {"NOMAD_CPU_CORES", "2,3"},
                                             {"NOMAD_MEMORY_LIMIT", "96"},
                                             {"NOMAD_META_my_key", "dc1"},
                                             {"NOMAD_META_MY_KEY", "dc1"},
                                             {"NOMAD_META_zone", "task"},
                                             {"NOMAD_PORT_a_b", "80"},
                                             {"NOMAD_HOST_PORT_a_b", "2000"},
                                             {"NOMAD_ADDR_a_b", "[::1]:2000"},
                                             {"NOMAD_PORT_old", "2001"},
                                             {"NOMAD_ADDR_t_2_old", "10.0.0.1:2002"}}) {
    BOOST_TEST(built[name] == value, name << " is " << built[name]);
  }
  BOOST_TEST(built.contains("NOMAD_META_extra"));
  BOOST_TEST(!built.contains("NOMAD_JOB_PARENT_ID"));
}

BOOST_AUTO_TEST_CASE(interpolation_leaves_what_it_does_not_know) {
  const auto built = task_environment(context, {{"A", "a"}, {"A_b", "wrong"}});
  for (const auto& [text, expected] :
       variables{{"${node.unique.name}/${ attr.kernel.name }", "n1/linux"},
                 {R"(${attr["kernel.name"]} ${env["A"]})", "linux a"},
                 {"${NOMAD_PORT_a-b}", "80"},
                 {"${meta.rack}", "${node.class}"},
                 {"${nothing} $A ${A-b} ${A:-d} ${} ${", "${nothing} $A ${A-b} ${A:-d} ${} ${"},
                 {"${X:-${A}} ${[\"]}", "${X:-a} ${[\"]}"}}) {
    BOOST_TEST(interpolate(text, context, built) == expected);
  }
}

BOOST_AUTO_TEST_CASE(setting_up_writes_the_payload_and_can_be_repeated) {
  const auto all = must(folder::open(path));
  for (int time = 0; time < 2; ++time) must(make_task_folders(all, context, {}));
  BOOST_TEST(read("0123456789/main/local/in/put") == "bytes");

  job.mutable_task_groups(0)->mutable_tasks(0)->set_user("nobody-at-all");
  BOOST_TEST(mentions(make_task_folders(all, context, {}).error().message, "nobody-at-all"));
}

BOOST_AUTO_TEST_CASE(the_agents_tokens_are_never_inherited) {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs.
  for (const char* name : {"NOMAD_TOKEN", "VAULT_TOKEN", "DENIED", "KEPT"}) setenv(name, "x", 1);
  // NOLINTEND(concurrency-mt-unsafe)
  const auto inherited = inheritable_environment({"DENIED"});
  BOOST_TEST(inherited.contains("KEPT"));
  for (const char* name : {"NOMAD_TOKEN", "VAULT_TOKEN", "DENIED"}) {
    BOOST_TEST(!inherited.contains(name));
  }
}

BOOST_AUTO_TEST_CASE(signals_are_known_by_name) {
  BOOST_TEST(must(signal_number("SIGUSR1")) == SIGUSR1);
  BOOST_TEST(must(signal_number("hup")) == SIGHUP);
  BOOST_TEST(!signal_number("SIGNOPE"));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(host, scratch)

BOOST_AUTO_TEST_CASE(a_fingerprint_follows_the_settings) {
  pb::Node node;
  const host_settings settings{
      .network_interface = "lo",
      .memory_total_mb = 1000,
      .host_networks = {parsed<pb::HostNetwork>(R"(name: "back" cidr: "127.0.0.0/8")"),
                        parsed<pb::HostNetwork>(R"(name: "far" cidr: "203.0.113.0/24")")}};
  must(fingerprint(node, settings, path, [](const auto& name) { return name != "signal"; }));
  BOOST_TEST(node.attributes().at("kernel.name") == "linux");
  BOOST_TEST(node.attributes().at("unique.network.ip-address") == "127.0.0.1");
  BOOST_TEST(node.attributes().at("unique.hostname") == node.name());
  BOOST_TEST(!node.attributes().contains("os.signals"));
  const auto& resources = node.node_resources();
  BOOST_TEST(resources.memory().memory_mb() == 1000);
  BOOST_TEST(resources.cpu().cpu_shares() > 0);
  BOOST_TEST(resources.disk().disk_mb() > 0);
  std::string offered;
  for (const auto& address : resources.node_networks(0).addresses()) {
    if (address.family() == "ipv4") offered += address.alias() + "=" + address.address() + " ";
  }
  BOOST_TEST(offered == "default=127.0.0.1 back=127.0.0.1 ");
}

BOOST_AUTO_TEST_CASE(a_bad_network_setting_is_named) {
  pb::Node node;
  BOOST_TEST(mentions(fingerprint_networks(node, {.network_interface = "nope0"}).error().message,
                      "nope0"));
  const host_settings settings{
      .network_interface = "lo",
      .host_networks = {parsed<pb::HostNetwork>(R"(cidr: "10.0.0.0/33")")}};
  BOOST_TEST(mentions(fingerprint_networks(node, settings).error().message, "10.0.0.0/33"));
}

BOOST_AUTO_TEST_CASE(usage_is_finite_from_the_first_call) {
  const auto usage = must(host_meter(path, 1000).measure());
  BOOST_TEST(usage.memory().total() > usage.memory().used());
  BOOST_TEST(usage.alloc_dir_stats().size() > 0);
  BOOST_REQUIRE(!usage.cpu().empty());
  BOOST_TEST(usage.cpu(0).idle() + usage.cpu(0).total() == 100, boost::test_tools::tolerance(1e-9));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::drivers
