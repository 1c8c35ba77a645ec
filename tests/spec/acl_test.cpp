#include <boost/test/unit_test.hpp>

#include "spec/acl/policy.hpp"

namespace troupe::acl {
namespace {

rights of(std::initializer_list<std::string_view> policies) {
  rights all;
  for (const auto text : policies) {
    const auto parsed = parse_policy("p.hcl", text);
    BOOST_REQUIRE_MESSAGE(parsed, (parsed ? "" : parsed.error().message));
    all.merge(*parsed);
  }
  return all;
}

bool reads(const rights& held, std::string_view space) {
  return held.allows(subject::space, can::read_job, space);
}

BOOST_AUTO_TEST_SUITE(acl_policies)

BOOST_AUTO_TEST_CASE(a_namespaces_policy_stands_for_capabilities) {
  const auto granted = [](std::string_view policy) {
    const auto held = of({fmt::format(R"(namespace "a" {{ policy = "{}" }})", policy)});
    capabilities all = 0;
    for (auto one = can::list_jobs; one < can::other; one <<= 1U) {
      if (held.allows(subject::space, one, "a")) all |= one;
    }
    BOOST_CHECK(!held.allows_variable(can::anything, "a", "x"));
    return names_of(subject::space, all);
  };
  BOOST_CHECK_EQUAL(granted("deny"), "");
  BOOST_CHECK_EQUAL(granted("read"),
                    "list-jobs or parse-job or read-job or list-scaling-policies or "
                    "read-scaling-policy or read-job-scaling");
  BOOST_CHECK_EQUAL(
      granted("scale"),
      "list-scaling-policies or read-scaling-policy or read-job-scaling or scale-job");
  BOOST_CHECK_EQUAL(granted("write"),
                    "list-jobs or parse-job or read-job or submit-job or dispatch-job or read-logs "
                    "or read-fs or alloc-exec or alloc-lifecycle or list-scaling-policies or "
                    "read-scaling-policy or read-job-scaling or scale-job");
}

BOOST_AUTO_TEST_CASE(the_exact_name_decides_or_else_the_closest_pattern) {
  const auto held = of({R"(namespace "*" { policy = "read" }
                           namespace "prod-*" { policy = "deny" }
                           namespace "prod-*-web" { policy = "read" }
                           namespace "prod-api" { policy = "read" }
                           namespace "quiet" {})"});
  for (const auto* space : {"dev", "prod", "prod-api", "prod-eu-web", "prod--web"}) {
    BOOST_CHECK_MESSAGE(reads(held, space), space);
  }
  for (const auto* space : {"prod-", "prod-db", "prod-web", "prod-eu-web2", "quiet"}) {
    BOOST_CHECK_MESSAGE(!reads(held, space) && !held.sees_namespace(space), space);
  }
  BOOST_CHECK(!held.allows_everywhere(subject::space, can::read_job));
  BOOST_CHECK(of({R"(namespace "*" { policy = "read" } namespace "a" { policy = "write" })"})
                  .allows_everywhere(subject::space, can::read_job));
}

BOOST_AUTO_TEST_CASE(a_denial_wins_in_any_order_and_in_a_tie) {
  const auto* grant = R"(namespace "a*" { policy = "write" } node { policy = "write" })";
  const auto* denial = R"(namespace "a*" { capabilities = ["deny"] } node { policy = "deny" })";
  for (const auto& held : {of({grant, denial}), of({denial, grant})}) {
    BOOST_CHECK(!reads(held, "ab") && !held.allows(subject::node, can::read));
    BOOST_CHECK(!held.allows_somewhere(subject::space, can::anything));
  }
  BOOST_CHECK(!reads(of({grant, R"(namespace "*b" { policy = "deny" })"}), "ab"));
  BOOST_CHECK(!reads(
      of({R"(namespace "*b" { policy = "read" } namespace "a*" { policy = "deny" })"}), "ab"));
}

BOOST_AUTO_TEST_CASE(policies_add_up) {
  const auto held =
      of({R"(namespace "a" { capabilities = ["read-logs"] } agent { policy = "read" })",
          R"(namespace "a" { policy = "read" } agent { policy = "write" })", ""});
  BOOST_CHECK(reads(held, "a") && held.allows(subject::space, can::read_logs, "a"));
  BOOST_CHECK(held.allows(subject::agent, can::write));
  BOOST_CHECK(!held.allows(subject::operations, can::read) && !reads(held, "b"));
}

BOOST_AUTO_TEST_CASE(a_denied_namespace_is_denied_for_its_variables) {
  const auto* wide = R"(namespace "*" { variables {
                          path "*" { capabilities = ["read"] }
                          path "own/*" { capabilities = ["write"] }
                          path "hidden/*" { capabilities = ["deny", "read"] } } })";
  const auto held = of({wide, R"(namespace "prod*" { policy = "deny" })"});
  BOOST_CHECK(held.allows_variable(can::read, "dev", "a/b"));
  BOOST_CHECK(held.allows_variable(can::list, "dev", "a/b"));
  BOOST_CHECK(!held.allows_variable(can::write | can::destroy, "dev", "a/b"));
  BOOST_CHECK(held.allows_variable(can::write, "dev", "own/b"));
  BOOST_CHECK(!held.allows_variable(can::read, "dev", "own/b"));
  BOOST_CHECK(!held.allows_variable(can::read, "dev", "hidden/b"));
  BOOST_CHECK(!held.allows_variable(can::anything, "prod-eu", "a/b"));
  BOOST_CHECK(held.sees_namespace("dev") && !held.sees_namespace("prod-eu"));
}

BOOST_AUTO_TEST_CASE(json_and_files_as_people_save_them_read_alike) {
  for (const auto* text : {
           R"({"namespace": {"a": {"policy": "read", "variables": {"path": {"x/*":
              {"capabilities": ["read"]}}}}}, "node_pool": {"gpu": {"policy": "write"}},
              "host_volume": {"v": {"capabilities": ["mount-readonly"]}}, "quota": null})",
           R"({"namespace": [{"a": [{"policy": "read", "variables": [{"path": [{"x/*":
              [{"capabilities": ["read"]}]}]}]}]}], "node_pool": [{"gpu": [{"policy": "write"}]}],
              "host_volume": [{"v": [{"policy": "read"}]}], "plugin": [{"policy": "list"}]})",
           "\xEF\xBB\xBF# caf\xC3\xA9\r\nnamespace \"a\" {\r\n\tpolicy = \"read\"\r\n\tvariables "
           "{\r\n"
           "path \"x/*\" { capabilities = [\"read\",] }\r\n}\r\n}\r\n"
           "node_pool gpu { policy = \"write\" }\r\nhost_volume \"v\" { policy = \"read\" }",
       }) {
    const auto held = of({text});
    BOOST_CHECK(reads(held, "a") && held.allows_variable(can::read, "a", "x/y"));
    BOOST_CHECK(held.allows(subject::node_pool, can::destroy, "gpu"));
    BOOST_CHECK(held.allows(subject::host_volume, can::read, "v"));
    BOOST_CHECK(!held.allows(subject::host_volume, can::write, "v"));
  }
}

BOOST_AUTO_TEST_CASE(a_fault_is_named_with_its_place) {
  const std::vector<std::array<std::string, 3>> cases{
      {"namespace \"a\" {\n  policy = \"wrte\"\n}", "p.hcl:2:12", "\"wrte\" is not one of deny"},
      {R"(namespace "a" { capabilities = ["read-jobs"] })", "p.hcl:1:32", "\"read-jobs\""},
      {R"(namespace "a" { polcy = "deny" })", "p.hcl:1:17", "no attribute \"polcy\""},
      {R"(namespace { policy = "read" })", "p.hcl:1:1", "takes one label"},
      {R"(namespace "a b" {})", "p.hcl:1:1", "letters, digits"},
      {"\nnamspace \"a\" {}", "p.hcl:2:1", "did you mean \"namespace\""},
      {R"(node "a" { policy = "read" })", "p.hcl:1:1", "takes no label"},
      {"agent {}", "p.hcl:1:1", "needs a policy"},
      {R"(operator { capabilities = ["keyring-read"] })", "p.hcl:1:12", "it takes policy"},
      {R"(namespace "a" { variables {} })", "p.hcl:1:17", "needs a path"},
      {R"(namespace "a" { variables { path "/a" {} } })", "p.hcl:1:29", "matches nothing"},
      {R"(policy = "read")", "p.hcl:1:1", "only blocks"},
      {R"({"node": {"policy": "all"}})", "p.hcl:1:21", "\"all\" is not one of"},
      {std::string(2 << 20, ' '), "", "may have 1 MiB"},
  };
  for (const auto& [text, place, cause] : cases) {
    const auto parsed = parse_policy("p.hcl", text);
    BOOST_REQUIRE_MESSAGE(!parsed, text);
    const auto& said = parsed.error().message;
    BOOST_CHECK_MESSAGE(said.starts_with(place) && said.find(cause) != said.npos, said);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::acl
