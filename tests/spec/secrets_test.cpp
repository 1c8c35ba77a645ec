#include <boost/test/unit_test.hpp>

#include "tests/spec/configs.hpp"
#include "tests/spec/jobs.hpp"

namespace troupe::spec::testing {
namespace {

using examples = std::vector<std::pair<std::string, std::string>>;

BOOST_AUTO_TEST_SUITE(vault_and_identities)

BOOST_AUTO_TEST_CASE(a_vault_block_gets_its_defaults) {
  const auto vault = [](const std::string& text) {
    return lines{.group = "vault {" + text + "}"}.admitted().task_groups(0).tasks(0).vault();
  };
  BOOST_CHECK(vault("").env() && vault("").change_mode() == "restart");
  BOOST_CHECK_EQUAL(vault(R"(change_mode = "signal")").change_signal(), "SIGHUP");
  BOOST_CHECK_EQUAL(vault(R"(change_signal = "sigusr1")").change_signal(), "SIGUSR1");
}

BOOST_AUTO_TEST_CASE(bad_blocks_are_refused) {
  for (const auto& [task, complaint] : examples{
           {R"(vault { policies = [" Root"] })", R"(must not hold "root")"},
           {R"(vault { change_mode = "script" })", "change_mode"},
           {R"(vault { namespace = "a\nb" })", "control character"},
           {R"(identity { name = "a/b" })", "name must be"},
           {"identity { name = \"a\" }\nidentity { name = \"a\" }", "another identity"},
           {"identity {}\nidentity {}", "name must be"},
           {"identity {\nenv = true\nchange_mode = \"signal\"\n}", "is not a signal"},
           {"identity {\nenv = true\nttl = \"1ms\"\n}", "ttl"},
           {"identity {\nenv = true\nfilepath = \"a\"\n}", "needs file"},
           {"identity {\nfile = true\nfilepath = \"a/../../b\"\n}", "within the task's folder"},
           {"identity {\nfile = true\nfilepath = \"/etc/b\"\n}", "within the task's folder"}}) {
    expect_text(lines{.task = task}.refusal(), complaint);
  }
}

BOOST_FIXTURE_TEST_CASE(bad_token_and_audit_settings_are_refused, config_folder) {
  for (const auto& [setting, complaint] :
       examples{{R"(acl { token_min_expiration_ttl = "25h" })", "is above token_max"},
                {R"(acl { replication_token = "abc\n" })", "control character"},
                {R"(audit { sink "a" { type = "socket" } })", "type"},
                {R"(audit { sink "a" { mode = "rw" } })", "octal"},
                {R"(audit { sink "a" { delivery_guarantee = "enforce" } })", "delivery_guarantee"},
                {"audit {\nsink \"a\" {}\nsink \"b\" {}\n}", "only one sink"},
                {R"(audit { filter "a" { stages = ["Received"] } })", "a stage"}}) {
    expect_text(error_of(load(a_server + setting)), complaint);
  }
}

BOOST_FIXTURE_TEST_CASE(a_negative_lifetime_is_reported_once, config_folder) {
  for (const auto& [setting, complaint] : examples{
           {R"(acl { token_ttl = "-1s" })", "acl: token_ttl is -1s"},
           {R"(acl { token_max_expiration_ttl = "-1s" })", "acl: token_max_expiration_ttl is -1s"},
           {R"(server { acl_token_gc_threshold = "-1s" })",
            "server: acl_token_gc_threshold is -1s"}}) {
    const std::string shown = error_of(load(a_server + setting));
    expect_text(shown, complaint);
    BOOST_CHECK_EQUAL(shown.find(complaint), shown.rfind(complaint));
  }
}

BOOST_FIXTURE_TEST_CASE(bad_agent_settings_are_refused, config_folder) {
  for (const auto& [setting, complaint] :
       examples{{R"(address = "vault:8200")", "must begin with"},
                {R"(token = "abc\n")", "control character"},
                {R"(cert_file = "a")", "go together"},
                {R"(jwt_auth_backend_path = "../sys")", "a mount's path"},
                {R"(default_identity { ttl = "1h" })", "aud must name"}}) {
    expect_text(error_of(load(a_server + "vault {\nenabled = true\n" + setting + "\n}")),
                complaint);
  }
  expect_text(error_of(load(a_server + R"(server { root_key_rotation_threshold = "0s" })")),
              "root_key_rotation_threshold");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::spec::testing
