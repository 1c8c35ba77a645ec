#include "net/gateway/access/standing.hpp"

#include <absl/strings/str_split.h>
#include <algorithm>
#include <set>

#include "actors/keyring/cipher.hpp"
#include "actors/keyring/identity.hpp"
#include "actors/keyring/node_token.hpp"
#include "spec/job/identities.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::gateway {
namespace {

using state::snapshot;

auto refused_identity(std::string_view why) {
  return fail(fault::forbidden, "Permission denied: the workload identity is refused, as {}", why);
}

pb::Standing standing_as(const char* kind, const std::string& id, const std::string& name) {
  pb::Standing made;
  made.set_kind(kind);
  made.set_id(id);
  made.set_name(name);
  return made;
}

void add_policy(pb::Standing& to, const std::string& name, const pb::AclPolicy* stored) {
  auto& held = *to.add_policies();
  held.set_name(name);
  if (stored != nullptr) held.set_rules(stored->rules());
}

void add_policies(pb::Standing& to, const snapshot& records, const std::set<std::string>& names) {
  for (const auto& name : names) {
    add_policy(to, name, records.find_by_id<pb::AclPolicy>(name).get());
  }
}

result<pb::Standing> of_secret(std::string_view secret, const snapshot& records) {
  const auto token = records.token_with_secret(secret);
  if (!token) return fail(fault::forbidden, "Permission denied: ACL token not found");
  auto made = standing_as("token", token->id(), token->name());
  made.set_management(token->type() == "management");
  if (token->has_expiration_time()) made.set_expires(token->expiration_time());
  std::set<std::string> names(token->policies().begin(), token->policies().end());
  for (const auto& link : token->roles()) {
    const auto role = records.find_by_id<pb::AclRole>(link.id());
    if (!role) continue;
    for (const auto& each : role->policies()) names.insert(each.name());
  }
  add_policies(made, records, names);
  return made;
}

bool is_attached(const pb::PolicyWorkload& holders, const pb::PolicyWorkload& task) {
  const auto fits = [](const std::string& wanted, const std::string& own) {
    return wanted.empty() || wanted == own;
  };
  return holders.namespace_() == task.namespace_() && fits(holders.job_id(), task.job_id()) &&
         fits(holders.group(), task.group()) && fits(holders.task(), task.task());
}

// A child of a periodic or parameterized job counts as its parent.
pb::Standing of_task(const pb::Placement& placement, const std::string& task,
                     const snapshot& records, bool acls_are_on) {
  const auto head = records.find<pb::JobHead>(state::job_of(placement));
  const auto& job = head && !head->parent_id().empty() ? head->parent_id() : placement.job_id();
  auto made = standing_as("workload", placement.id(),
                          fmt::format("{}/{}/{}", job, placement.task_group(), task));
  auto& own = *made.mutable_task();
  own.set_namespace_(placement.namespace_());
  own.set_job_id(job);
  own.set_group(placement.task_group());
  own.set_task(task);
  if (!acls_are_on) return made;
  records.scan<pb::AclPolicy>({}, [&](const auto& row) {
    const auto policy = row.parse();
    if (is_attached(policy->job_acl(), own)) add_policy(made, policy->name(), policy.get());
    return true;
  });
  return made;
}

result<pb::Standing> of_identity(std::string_view token, const snapshot& records, bool acls_are_on,
                                 instant now) {
  const auto claims = keyring::verify_identity(token, records, now);
  if (!claims) return refused_identity(claims.error().message);
  if (std::ranges::count(claims->aud(), spec::api_audience) == 0) {
    return refused_identity(fmt::format("its audience is not {:?}", spec::api_audience));
  }
  const auto placement = records.find_by_id<pb::Placement>(claims->allocation_id());
  if (!placement) return refused_identity("its allocation has finished");
  auto made = of_task(*placement, claims->task(), records, acls_are_on);
  if (claims->exp() != 0) made.set_expires(to_nanos(instant(std::chrono::seconds(claims->exp()))));
  return made;
}

// A node could have any of its tasks' identities signed, so it may as well vouch for them itself.
result<pb::Standing> of_node(std::string_view token, const snapshot& records) {
  const std::vector<std::string> parts =
      absl::StrSplit(std::string(token), absl::MaxSplits(':', 4));
  const bool is_whole = parts.size() == 3 || parts.size() == 5;
  const auto node = is_whole ? records.find_by_id<pb::Node>(parts[1]) : nullptr;
  if (!node || parts[2].empty() || !keyring::same_secret(node->secret_id(), parts[2])) {
    return fail(fault::forbidden, "Permission denied: no node has this secret");
  }
  if (parts.size() == 3) return standing_as("node", node->id(), node->name());
  const auto placement = records.find_by_id<pb::Placement>(parts[3]);
  const auto is_named = [&](const auto& task) { return task.name() == parts[4]; };
  if (!placement || placement->node_id() != node->id() ||
      std::ranges::none_of(placement->resources().tasks(), is_named)) {
    return fail(fault::forbidden, "Permission denied: the node has no such task");
  }
  return of_task(*placement, parts[4], records, true);
}

}  // namespace

std::string_view token_in(const http::request& asked) {
  if (const auto own = asked.header("x-nomad-token"); !own.empty()) return own;
  constexpr std::string_view scheme = "bearer ";
  const auto given = asked.header("authorization");
  if (given.empty() || spec::to_lower(given.substr(0, scheme.size())) != scheme) return {};
  return spec::trim(given.substr(scheme.size()));
}

// ACL tokens are UUIDs, which hold no dot.
bool is_identity(std::string_view token) {
  return !token.starts_with(keyring::node_token_mark) &&
         (token.find('.') != std::string_view::npos || token.starts_with("eyJ"));
}

result<pb::Standing> standing_of(std::string_view token, const snapshot& records, bool acls_are_on,
                                 instant now) {
  if (is_identity(token)) return of_identity(token, records, acls_are_on, now);
  if (!acls_are_on) {
    auto made = standing_as("unchecked", "", "");
    made.set_management(true);
    return made;
  }
  if (token.starts_with(keyring::node_token_mark)) return of_node(token, records);
  if (!token.empty()) return of_secret(token, records);
  auto made = standing_as("anonymous", "anonymous", "Anonymous Token");
  add_policies(made, records, {"anonymous"});
  return made;
}

result<> check_alive(const snapshot& records, const std::string& allocation_id) {
  const auto placement = records.find_by_id<pb::Placement>(allocation_id);
  if (placement && !records.with_observation(placement).finished()) return {};
  return refused_identity("its allocation has finished");
}

}  // namespace troupe::gateway
