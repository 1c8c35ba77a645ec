#include <boost/test/unit_test.hpp>

#include "tests/spec/configs.hpp"
#include "tests/spec/jobs.hpp"

namespace troupe::spec::testing {
namespace {

const std::string open_on_purpose = "acl { enabled = false }\ntls { rpc = false }\n";

BOOST_FIXTURE_TEST_SUITE(agent_config, config_folder)

BOOST_AUTO_TEST_CASE(the_default_is_loopback_without_raw_exec) {
  const agent_settings loaded = value_of(load(a_server + a_client));
  const pb::AgentConfig& config = loaded.config;
  BOOST_CHECK(loaded.notices.empty());
  BOOST_CHECK_EQUAL(config.name(), "box");
  BOOST_CHECK_EQUAL(config.addresses().http(), "127.0.0.1");
  BOOST_CHECK_EQUAL(config.advertise().rpc(), "127.0.0.1:4647");
  BOOST_CHECK_EQUAL(config.client().servers(0), "localhost:4647");
  BOOST_CHECK_EQUAL(config.client().alloc_dir(), "/d/alloc");
  BOOST_CHECK_EQUAL(config.server().heartbeat_grace(), 10'000'000'000);
  BOOST_CHECK(!config.client().raw_exec_enabled());
}

BOOST_AUTO_TEST_CASE(dev_mode_needs_no_file) {
  sources.dev = true;
  sources.dev_data_dir = "/scratch";
  const pb::AgentConfig config = value_of(load("")).config;
  BOOST_CHECK(config.server().enabled() && config.client().enabled() &&
              config.client().raw_exec_enabled());
  BOOST_CHECK_EQUAL(config.server().data_dir(), "/scratch/server");
  BOOST_CHECK(!value_of(load("plugin \"raw_exec\" { config { enabled = false } }"))
                   .config.client()
                   .raw_exec_enabled());
  sources.flags.set_bind_addr("0.0.0.0");
  expect_text(error_of(load("")), "without ACLs and mutual TLS");
}

BOOST_AUTO_TEST_CASE(files_merge_in_name_order_and_flags_win) {
  write("b.json", R"({"region": "b", "datacenter": "b", "client": [{"enabled": false,
    "servers": ["[::1]:5000"], "meta": {"rack": "r\/2"}, "node_class": null,
    "host_network": {"lan": {"cidr": "10.0.0.0/8"}}}],
    "plugin": {"raw_exec": {"config": {"enabled": true}}}})");
  write("c.hcl.bak", "not a config");
  sources.flags.set_datacenter("flag");
  const pb::AgentConfig config = value_of(load(a_client + R"(region = "a"
    client {
      meta { rack = "r1", "a.b" = 2 }
      options = { "driver.allowlist" = "raw_exec" }
      reserved { reserved_ports = "22,80-90" }
      drain_on_shutdown {}
    })"))
                                     .config;
  BOOST_CHECK_EQUAL(config.region() + " " + config.datacenter(), "b flag");
  const auto& client = config.client();
  BOOST_CHECK(client.enabled() && client.raw_exec_enabled());
  BOOST_CHECK_EQUAL(fmt::to_string(fmt::join(client.servers(), " ")), "localhost:4647 [::1]:5000");
  BOOST_CHECK_EQUAL(client.meta().at("rack") + client.meta().at("a.b"), "r/22");
  BOOST_CHECK_EQUAL(client.settings().at("driver.allowlist"), "raw_exec");
  BOOST_CHECK_EQUAL(client.host_networks(0).name(), "lan");
  BOOST_CHECK_EQUAL(client.drain_on_shutdown().deadline(), 3'600'000'000'000);
}

BOOST_AUTO_TEST_CASE(empty_values_undo_nothing_and_plugins_are_replaced) {
  write("b.hcl", R"(datacenter = "", region = ""
    client { disable_remote_exec = false, memory_total_mb = 0, max_kill_timeout = "" }
    limits { http_max_conns_per_client = 0 }
    plugin "raw_exec" { config {} })");
  const pb::AgentConfig config = value_of(load(a_client + R"(datacenter = "a"
    client { disable_remote_exec = true, memory_total_mb = 64 }
    limits { http_max_conns_per_client = 5 }
    plugin "raw_exec" { config { enabled = true } })"))
                                     .config;
  BOOST_CHECK_EQUAL(config.datacenter() + " " + config.region(), "a global");
  BOOST_CHECK(config.client().disable_remote_exec() && !config.client().raw_exec_enabled());
  BOOST_CHECK_EQUAL(config.client().memory_total_mb(), 64);
  BOOST_CHECK_EQUAL(config.client().max_kill_timeout(), 30'000'000'000);
  BOOST_CHECK_EQUAL(config.limits().http_max_conns_per_client(), 0);
}

BOOST_AUTO_TEST_CASE(listening_beyond_loopback_must_be_a_choice) {
  for (const char* address :
       {R"(bind_addr = "0.0.0.0")", R"(bind_addr = "::")", R"(addresses { http = "10.0.0.5" })",
        R"(addresses { rpc = "10.0.0.5" })"}) {
    const std::string config = a_server + address + "\n";
    expect_text(error_of(load(config)), "acl { enabled = false }\n  tls { rpc = false }");
    expect_text(error_of(load(config + "acl { enabled = false }")), "without ACLs");
    BOOST_CHECK_EQUAL(error_of(load(config + open_on_purpose)), "no error");
  }
  const std::string everywhere = a_server + open_on_purpose + R"(bind_addr = "0.0.0.0")";
  BOOST_CHECK_EQUAL(value_of(load(everywhere)).config.advertise().http(), "10.0.0.5:4646");
  sources.private_address.clear();
  expect_text(error_of(load(everywhere)), "set advertise.http");
}

BOOST_AUTO_TEST_CASE(peers_elsewhere_need_an_address_to_bind) {
  for (const std::string& config :
       {a_client + R"(client { servers = ["nomad.example"] })",
        a_client + R"(client { server_join { retry_join = ["10.0.0.9"] } })",
        a_server + R"(advertise { rpc = "10.0.0.5" })"}) {
    expect_text(error_of(load(config)), R"(bind_addr = "0.0.0.0")");
    BOOST_CHECK_EQUAL(error_of(load(config + "\nbind_addr = \"127.0.0.1\"")), "no error");
  }
}

BOOST_AUTO_TEST_CASE(a_later_file_cannot_hide_a_wish_for_security) {
  write("z.hcl", open_on_purpose);
  BOOST_TEST(value_of(load(a_server + "acl { enabled = true }")).config.acl().enabled());
}

BOOST_AUTO_TEST_CASE(settings_with_no_meaning_give_one_notice) {
  write("b.hcl", R"(server { license_path = "b" })");
  const auto notices = value_of(load(a_server + R"(server { license_path = "a" }
    consul { auto_advertise = false }
    telemetry { circonus_api_app = "a" })"))
                           .notices;
  BOOST_CHECK_EQUAL(fmt::to_string(fmt::join(notices, "; ")),
                    "server.license_path has no effect in Troupe; telemetry.circonus_api_app has "
                    "no effect in Troupe");
}

BOOST_AUTO_TEST_CASE(nomads_defaults_may_be_spelt_out) {
  BOOST_CHECK_EQUAL(error_of(load(a_server + a_client + R"(
    server { job_max_priority = 100, enabled_schedulers = ["service", "batch", "system", "sysbatch"] }
    client { options { driver.java.enable = "1", "env.blacklist" = "A" } })")),
                    "no error");
}

BOOST_AUTO_TEST_CASE(consul_is_asked_for_servers_only_where_nothing_else_names_them) {
  const std::string consul = "consul { address = \"127.0.0.1:8500\" }\n";
  const std::string of_three = a_server + "server { bootstrap_expect = 3 }\n";
  const auto uses_consul = [&](const std::string& text) {
    const auto block = load(text).value().config.consul();
    BOOST_CHECK_EQUAL(block.auto_advertise(), block.server_auto_join());
    return block.server_auto_join();
  };
  BOOST_CHECK(uses_consul(of_three + consul));
  BOOST_CHECK(!uses_consul(of_three));
  BOOST_CHECK(!uses_consul(a_server + consul));
  BOOST_CHECK(!uses_consul(of_three + consul + R"(server { retry_join = ["localhost"] })"));
  BOOST_CHECK(!load(a_client + consul).value().config.consul().client_auto_join());
}

BOOST_AUTO_TEST_CASE(faults_are_named) {
  for (
      const auto& [text, message] : std::initializer_list<std::pair<std::string, const char*>>{
          {"", "needs a role"},
          {"datacentre = \"a\"",
           R"(agent.hcl:1:1: error: the top level has no attribute "datacentre"; did you mean "datacenter"?)"},
          {"server { heartbeat_grace = \"soon\" }",
           "agent.hcl:1:28: error: \"soon\" is not a duration"},
          {a_server + "server { raft_multiplier = 11 }", "raft_multiplier"},
          {a_server + R"(server { retry_join = ["provider=aws"] })", "cloud auto-join"},
          {a_server + R"(addresses { serf = "10.0.0.5" })", "would listen on 10.0.0.5"},
          {"server {\nenabled = true\nbootstrap_expect = 1\n"
           "default_scheduler_config { pause_eval_broker = true }\n}",
           "pause_eval_broker is not supported"},
          {"client { enabled = true }", "set data_dir"},
          {"client { enabled = true }", "add servers ="},
          {a_server + "server { job_gc_threshold = \"-1s\" }", "server: job_gc_threshold is -1s"},
          {a_server + "ports { http = 70000 }", "highest port"},
          {a_server + "log_level = \"loud\"", "log_level"},
          {a_server + "bind_addr = \"box\"", "must be an IP address"},
          {a_server + "http_allowed_hosts = [\"a:1\"]", "with no port"},
          {a_client + R"(client { options { "user.denylis" = "a" } })",
           R"(agent.hcl:6:20: error: client: options: "user.denylis" is not supported; did you mean)"},
          {a_client + "client { max_dynamic_port = 10 }", "max_dynamic_port is 10"},
          {a_client + "client { reserved { cores = \"3-1\" } }", "reserved.cores"},
          {a_client + "plugin \"raw_exec\" { config { enabeld = true } }",
           R"(did you mean "enabled"?)"}}) {
    expect_text(error_of(load(text)), message);
  }
  const auto refusal =
      error_of(load("data_dir = \"/d\"\nclient {\nenabled = true\nservers = [\"http://a:1\"]\n}"));
  expect_text(refusal, "http://a:1");
  BOOST_CHECK_EQUAL(refusal.find("add servers ="), std::string::npos);
  sources.paths = {folder / "missing.hcl"};
  expect_text(error_of(load("")), "No such file");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::spec::testing
