#include "actors/access/rules.hpp"

#include <algorithm>
#include <cctype>

#include "spec/schema/findings.hpp"
#include "spec/text/duration.hpp"
#include "spec/text/words.hpp"

namespace troupe::access {
namespace {

using names = google::protobuf::RepeatedPtrField<std::string>;

constexpr std::size_t longest_text = 256;
constexpr std::size_t largest_record = std::size_t{1} << 20U;

// What all four have in common.
class checklist : public spec::findings {
 public:
  checklist(std::string_view kind, const google::protobuf::Message& record) : kind_(kind) {
    require(record.ByteSizeLong() <= largest_record, "the {} is larger than 1 MiB", kind);
  }

  void require_name(const std::string& name) {
    require(spec::is_pool_name(name) && name.find('_') == std::string::npos,
            "{} name {:?} must be 1 to 128 letters, digits and dashes", kind_, name);
  }

  void require_short(std::string_view field, const std::string& text) {
    require(text.size() <= longest_text, "a {}'s {} has at most {} bytes", kind_, field,
            longest_text);
  }

  result<> verdict() {
    if (const auto found = outcome(); !found) return fail(found);
    return {};
  }

 private:
  std::string_view kind_;
};

bool allows(const names& enabled, const names& disabled, const std::string& name) {
  return (enabled.empty() || std::ranges::count(enabled, name) > 0) &&
         std::ranges::count(disabled, name) == 0;
}

}  // namespace

result<> check(const pb::Namespace& space) {
  checklist found("namespace", space);
  found.require_name(space.name());
  found.require_short("description", space.description());
  return found.verdict();
}

result<> check(const pb::AclPolicy& policy) {
  checklist found("policy", policy);
  found.require_name(policy.name());
  found.require_short("description", policy.description());
  const auto& held_by = policy.job_acl();
  found.require(held_by.job_id().empty() || !held_by.namespace_().empty(),
                "a policy for a job needs the job's namespace");
  found.require(held_by.group().empty() || !held_by.job_id().empty(),
                "a policy for a group needs the group's job");
  found.require(held_by.task().empty() || !held_by.group().empty(),
                "a policy for a task needs the task's group");
  found.require(held_by.namespace_() != "*", "a policy for a job needs one namespace, not *");
  return found.verdict();
}

result<> check(const pb::AclRole& role) {
  checklist found("role", role);
  found.require_name(role.name());
  found.require_short("description", role.description());
  found.require(!role.policies().empty(), "a role needs at least one policy");
  return found.verdict();
}

result<> check(const pb::AclToken& token) {
  checklist found("token", token);
  found.require_short("name", token.name());
  found.require_one_of("the token's type", token.type(), "client management");
  const bool has_grants = !token.policies().empty() || !token.roles().empty();
  found.require(token.type() != "client" || has_grants, "a client token needs a policy or a role");
  found.require(token.type() != "management" || !has_grants,
                "a management token can have no policies or roles");
  return found.verdict();
}

bool is_uuid(std::string_view text) {
  return std::ranges::equal(text, std::string_view("xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"),
                            [](unsigned char given, char shape) {
                              return shape == '-' ? given == '-' : std::isxdigit(given) != 0;
                            });
}

result<pb::AclToken> minted(pb::AclToken wanted, const leader::settings& config, instant now,
                            entropy& random) {
  if (!wanted.secret_id().empty()) {
    return fail(fault::invalid, "SecretID is not supported: the server chooses a token's secret");
  }
  if (wanted.has_expiration_time() && wanted.expiration_ttl() != 0) {
    return fail(fault::invalid, "give ExpirationTime or ExpirationTTL, but not both");
  }
  if (wanted.has_expiration_time() || wanted.expiration_ttl() != 0) {
    const auto life = wanted.has_expiration_time()
                          ? std::max(from_nanos(wanted.expiration_time()), now) - now
                          : duration(wanted.expiration_ttl());
    if (life < config.token_min_expiration_ttl || life > config.token_max_expiration_ttl) {
      return fail(fault::invalid,
                  "the token would last {}, but must last from {} (token_min_expiration_ttl) to {} "
                  "(token_max_expiration_ttl)",
                  spec::format_duration(life),
                  spec::format_duration(config.token_min_expiration_ttl),
                  spec::format_duration(config.token_max_expiration_ttl));
    }
    wanted.set_expiration_time(to_nanos(later(now, life.count())));
  }
  wanted.set_id(random.uuid());
  wanted.set_secret_id(random.uuid());
  wanted.set_create_time(to_nanos(now));
  return wanted;
}

result<pb::AclToken> revised(pb::AclToken stored, const pb::AclToken& wanted) {
  if (wanted.global() != stored.global()) {
    return fail(fault::invalid, "whether a token is global cannot change, and this one is {}",
                stored.global() ? "global" : "local");
  }
  if (!wanted.secret_id().empty() && wanted.secret_id() != stored.secret_id()) {
    return fail(fault::invalid, "a token's secret cannot change");
  }
  if ((wanted.expiration_ttl() != 0 && wanted.expiration_ttl() != stored.expiration_ttl()) ||
      (wanted.has_expiration_time() && wanted.expiration_time() != stored.expiration_time())) {
    return fail(fault::invalid, "a token's expiry cannot change");
  }
  stored.set_name(wanted.name());
  stored.set_type(wanted.type());
  *stored.mutable_policies() = wanted.policies();
  *stored.mutable_roles() = wanted.roles();
  return stored;
}

result<> check_capabilities(const pb::Namespace& space, const pb::Job& job) {
  if (!space.has_capabilities()) return {};
  const auto& may = space.capabilities();
  spec::findings found;
  const auto check_modes = [&](const auto& networks) {
    for (const auto& network : networks) {
      const auto mode = network.mode().empty() ? "host" : network.mode();
      found.require(allows(may.enabled_network_modes(), may.disabled_network_modes(), mode),
                    "network mode {:?} is not allowed in namespace {:?}", mode, space.name());
    }
  };
  for (const auto& group : job.task_groups()) {
    const spec::findings::within in_group(found, "group", &group.name());
    check_modes(group.networks());
    for (const auto& task : group.tasks()) {
      const spec::findings::within in_task(found, "task", &task.name());
      check_modes(task.resources().networks());
      found.require(allows(may.enabled_task_drivers(), may.disabled_task_drivers(), task.driver()),
                    "driver {:?} is not allowed in namespace {:?}", task.driver(), space.name());
    }
  }
  if (const auto allowed = found.outcome(); !allowed) return fail(allowed);
  return {};
}

}  // namespace troupe::access
