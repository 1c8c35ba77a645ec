#include "net/gateway/workloads.hpp"

#include <algorithm>

#include "actors/keyring/identity.hpp"
#include "spec/job/identities.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::gateway {
namespace {

// Empty unless the token is meant as an identity. Other tokens are UUIDs, which hold no dot.
std::string_view identity_in(const http::request& asked) {
  constexpr std::string_view scheme = "bearer ";
  auto token = asked.header("x-nomad-token");
  if (token.empty()) {
    const auto given = asked.header("authorization");
    if (spec::to_lower(given.substr(0, scheme.size())) == scheme) {
      token = given.substr(scheme.size());
    }
  }
  const bool is_identity = token.find('.') != std::string_view::npos || token.starts_with("eyJ");
  return is_identity ? spec::trim(token) : std::string_view();
}

[[noreturn]] void deny(std::string_view why) {
  refuse(fault::forbidden, "Permission denied: the workload identity is refused, as {}", why);
}

state::shared<pb::Placement> live_placement(const state::snapshot& records, const std::string& id) {
  auto placement = records.find_by_id<pb::Placement>(id);
  if (!placement || records.with_observation(placement).finished()) {
    deny("its allocation has finished");
  }
  return placement;
}

}  // namespace

bool workload_bearer::may_read(std::string_view path) const {
  std::string own = "nomad/jobs";
  for (const auto* part : {&job_id, &group, &task}) {
    if (path == own) return true;
    // A slash in a name would let it pass for another job's group or task.
    if (part->find('/') != std::string::npos) return false;
    own.append(1, '/').append(*part);
  }
  return path == own;
}

void check_workload_route(const call& asked, const route& chosen) {
  if (!chosen.admits_workloads && !identity_in(asked.request).empty()) {
    deny("it lets a task read only its own variables, and services");
  }
}

void admit_workload(call& asked) {
  const auto token = identity_in(asked.request);
  if (token.empty()) return;
  const auto records = asked.agent.store->read();
  const auto claims = keyring::verify_identity(token, records, asked.agent.timers->now());
  if (!claims) deny(claims.error().message);
  if (std::ranges::count(claims->aud(), spec::api_audience) == 0) {
    deny(fmt::format("its audience is not {:?}", spec::api_audience));
  }
  const auto placement = live_placement(records, claims->allocation_id());
  if (asked.space() == "*") asked.query["namespace"] = claims->namespace_();
  if (asked.space() != claims->namespace_()) deny("it is for another namespace");
  asked.workload =
      std::make_shared<workload_bearer>(workload_bearer{.allocation_id = placement->id(),
                                                        .job_id = claims->job_id(),
                                                        .group = placement->task_group(),
                                                        .task = claims->task(),
                                                        .expires = claims->exp()});
}

void check_workload_lives(const call& asked, const state::snapshot& records) {
  if (!asked.workload) return;
  live_placement(records, asked.workload->allocation_id);
  const std::chrono::sys_seconds expires{std::chrono::seconds(asked.workload->expires)};
  if (asked.workload->expires != 0 && asked.agent.timers->now() >= expires) deny("it has expired");
}

}  // namespace troupe::gateway
