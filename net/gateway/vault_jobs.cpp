#include "net/gateway/vault_jobs.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include <set>

#include "actors/vault/protocol.hpp"
#include "drivers/vault/connection.hpp"
#include "drivers/vault/reply.hpp"
#include "spec/job/identities.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::gateway {
namespace {

using policies = std::set<std::string>;

bool logs_in(const pb::Task& task) {
  return spec::find_identity(task, spec::vault_identity) != nullptr;
}

// As Nomad writes it, so that a job which it has printed is the same job here.
void constrain(pb::TaskGroup& group) {
  constexpr const char* version = "${attr.vault.version}";
  if (std::ranges::count(group.constraints(), version, &pb::Constraint::attribute) > 0) return;
  auto& added = *group.add_constraints();
  added.set_attribute(version);
  added.set_operand("semver");
  added.set_value(">= 0.6.1");
}

result<> choose_way(const context& agent, pb::Task& task) {
  const auto& vault = agent.leader->configured().vault;
  if (!vault) {
    return fail(fault::invalid,
                "Vault not enabled but used in the job: set `enabled` in the servers' vault block");
  }
  const bool names_policies = !task.vault().policies().empty();
  if (logs_in(task) || (names_policies && !vault->token.load()->empty())) return {};
  if (!agent.config.vault().has_default_identity()) {
    return fail(
        fault::invalid,
        "{}. Or let it log in: give it an identity named \"{}\", or the servers' vault "
        "block a default_identity",
        names_policies ? "policies need a token in the servers' vault block" : "policies is empty",
        spec::vault_identity);
  }
  auto& added = *task.add_identities();
  added = agent.config.vault().default_identity();
  added.set_name(std::string(spec::vault_identity));
  spec::canonicalize_credentials(task);
  return {};
}

void require_held(const policies& wanted, const pb::VaultReply::Data& token) {
  policies held(token.policies().begin(), token.policies().end());
  held.insert(token.identity_policies().begin(), token.identity_policies().end());
  policies missing;
  std::ranges::set_difference(wanted, held, std::inserter(missing, missing.end()));
  if (!missing.empty() && !held.contains("root")) {
    refuse(fault::forbidden, "the Vault token lacks policies that the job names: {}",
           fmt::join(missing, ", "));
  }
}

}  // namespace

result<> fit_to_vault(const context& agent, pb::Job& job, std::vector<std::string>& warnings) {
  for (auto& group : *job.mutable_task_groups()) {
    for (auto& task : *group.mutable_tasks()) {
      if (!task.has_vault()) continue;
      const auto place = fmt::format("group {:?}: task {:?}: vault", group.name(), task.name());
      if (const auto chosen = choose_way(agent, task); !chosen) {
        return fail(fault::invalid, "{}: {}", place, chosen.error().message);
      }
      if (logs_in(task) && !task.vault().policies().empty()) {
        warnings.push_back(place + ": policies has no effect, as its role in Vault decides");
      } else if (!logs_in(task) && !task.vault().role().empty()) {
        warnings.push_back(place + ": role has no effect, as the servers make its token");
      }
      constrain(group);
    }
  }
  return {};
}

void check_vault_policies(call& asked, const pb::Job& job, const std::string& token,
                          std::function<void(call&)> then) {
  const auto& vault = asked.agent.leader->configured().vault;
  const auto& block = asked.agent.config.vault();
  if (!vault || !block.has_allow_unauthenticated() || block.allow_unauthenticated()) {
    return then(asked);
  }
  policies wanted;
  std::set<std::string> spaces;
  for (const auto& group : job.task_groups()) {
    for (const auto& task : group.tasks()) {
      if (!task.has_vault() || logs_in(task)) continue;
      for (const auto& name : task.vault().policies()) {
        wanted.insert(spec::to_lower(spec::trim(name)));
      }
      spaces.insert(task.vault().namespace_());
    }
  }
  if (wanted.empty()) return then(asked);
  if (token.empty()) {
    refuse(fault::forbidden,
           "the job names Vault policies, so it needs a Vault token that has them: give "
           "-vault-token or VAULT_TOKEN");
  }
  // A policy's name means something else in each namespace.
  if (spaces.size() > 1 || (!spaces.begin()->empty() && *spaces.begin() != block.namespace_())) {
    refuse(fault::forbidden,
           "a task's own Vault namespace is not supported with policies while the servers do not "
           "allow_unauthenticated");
  }
  pb::VaultTokenName named;
  named.set_token(token);
  const auto judge = [wanted, then = std::move(then)](call& same, const pb::VaultReply& said) {
    require_held(wanted, said.data());
    same.on_worker(then);
  };
  vault->peer->send(drivers::vault::request_as(*vault->token.load(), "", "POST",
                                               "/v1/auth/token/lookup", json::encode(named)),
                    {}, [reply = asked.when_done<pb::VaultReply>(judge)](const auto& heard) {
                      reply(drivers::vault::read_reply(heard).map_error([](error why) {
                        why.message.insert(0, "the job's Vault token cannot be checked: ");
                        return why;
                      }));
                    });
}

}  // namespace troupe::gateway
