// Nomad's routes for what Troupe lacks. docs/unsupported.md lists them.
#include <algorithm>
#include <array>

#include "net/gateway/route_lists.hpp"
#include "spec/text/words.hpp"

namespace troupe::gateway {
namespace {

struct lack {
  std::string_view routes;  // Separated by spaces: each verb holds for the patterns after it.
  std::string_view answer;
};

constexpr auto lacks = std::to_array<lack>({
    {"GET /v1/acl/auth-methods /v1/acl/auth-method/* /v1/acl/binding-rules /v1/acl/binding-rule/* "
     "PUT /v1/acl/auth-method /v1/acl/auth-method/* /v1/acl/binding-rule /v1/acl/binding-rule/* "
     "/v1/acl/login /v1/acl/oidc/* DELETE /v1/acl/auth-method/* /v1/acl/binding-rule/*",
     "Single sign-on (auth methods, binding rules, login and OIDC) is not supported: use ACL "
     "tokens"},
    {"PUT /v1/acl/token/onetime /v1/acl/token/onetime/exchange",
     "One-time tokens are not supported: sign in with an ACL token"},
    {"GET /v1/client/identity PUT /v1/client/identity/renew /v1/acl/identity/*",
     "Node identities and introduction tokens are not supported: use TLS to admit nodes"},
    {"GET /v1/quotas /v1/quota-usages /v1/quota/* PUT /v1/quota /v1/quota/* DELETE /v1/quota/*",
     "Quotas are not supported"},
    {"GET /v1/sentinel/* PUT /v1/sentinel/* DELETE /v1/sentinel/*",
     "Sentinel policies are not supported"},
    {"GET /v1/recommendations /v1/recommendation/* PUT /v1/recommendation /v1/recommendations/* "
     "DELETE /v1/recommendation/*",
     "Recommendations (dynamic application sizing) are not supported"},
    {"GET /v1/operator/license PUT /v1/operator/license /v1/operator/utilization",
     "Licences and utilization reports are not supported: Troupe needs no licence"},
    {"GET /v1/plugin/* /v1/volume/* /v1/volumes/* PUT /v1/volume/* /v1/volumes/* "
     "DELETE /v1/plugin/* /v1/volume/* /v1/volumes/*",
     "CSI and dynamic host volumes are not supported: use a host_volume block in the client's "
     "config"},
    {"PUT /v1/deployment/unblock/*", "Multi-region deployments are not supported"},
    {"GET /v1/client/allocation/*/pause PUT /v1/client/allocation/*/pause",
     "Pausing tasks on a schedule is not supported"},
    {"PUT /v1/job/*/tag DELETE /v1/job/*/tag",
     "Tags on job versions are not supported: name a version by its number"},
    {"PUT /v1/jobs/statuses",
     "Asking for the statuses of listed jobs is not supported: use GET with ?filter"},
    {"PUT /v1/search/fuzzy", "Fuzzy search is not supported: /v1/search finds by prefix"},
    {"DELETE /v1/evaluations",
     "Deleting evaluations is not supported: a job merges those that wait, and /v1/system/gc "
     "collects the rest"},
    {"GET /v1/agent/schedulers /v1/agent/schedulers/config PUT /v1/agent/schedulers/config",
     "Scheduler workers are not supported: each evaluation is an actor, which /v1/actors shows"},
    {"GET /v1/agent/host /v1/agent/pprof/* /debug/pprof/*",
     "Go's profiles and host dumps are not supported: see /v1/actors and /v1/metrics"},
    {"GET /v1/agent/monitor/export",
     "Exporting an agent's past log is not supported: read its log_file"},
    {"GET /v1/agent/keyring/list PUT /v1/agent/keyring/*",
     "Changing the gossip keyring through the API is not supported: edit the servers' configs"},
    {"GET /v1/operator/upgrade-check/*", "Upgrade checks are not supported"},
});

void refuse_feature(call& asked) {
  const auto pattern = asked.chosen->pattern();
  const auto* found = std::ranges::find_if(
      lacks, [&](const lack& each) { return spec::is_one_of(pattern, each.routes); });
  constexpr int not_implemented = 501;
  asked.out->send_text(not_implemented, std::string(found->answer));
}

// Nomad's CLI and Terraform read these in passing, and it is true that there are none.
view list_nothing(const call& /*asked*/, const state::snapshot& /*records*/) {
  return {.index = 1, .render = [] { return page{"[]"}; }};
}

}  // namespace

void add_lacking_routes(route_table& routes) {
  routes.read("/v1/plugins", list_nothing);
  routes.read("/v1/volumes", list_nothing);
  for (const auto& each : lacks) {
    auto verb = method::get;
    for (const auto word : spec::words(each.routes)) {
      if (word == "PUT") verb = method::put;
      if (word == "DELETE") verb = method::erase;
      if (word.starts_with('/'))
        routes.serve(verb, word, home::agent, refuse_feature).only_refuses();
    }
  }
}

}  // namespace troupe::gateway
