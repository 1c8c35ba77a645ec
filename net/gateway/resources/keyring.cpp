// Root keys, and the tokens that the servers give to nodes for their tasks.
#include "actors/keyring/identity.hpp"
#include "actors/variables/commands.hpp"
#include "actors/vault/protocol.hpp"
#include "net/gateway/routes.hpp"
#include "spec/job/identities.hpp"

namespace troupe::gateway {
namespace {

using state::snapshot;
using variables::outcome;

constexpr const char* jwks_path = "/.well-known/jwks.json";

keyring::safe& safe_of(const call& asked) { return *asked.agent.leader->configured().keys; }

pb::RootKeyView view_of(const pb::RootKey& key) {
  pb::RootKeyView seen;
  seen.set_key_id(key.id());
  seen.set_algorithm(key.algorithm());
  seen.set_state(key.state());
  seen.set_create_index(key.create_index());
  seen.set_modify_index(key.modify_index());
  seen.set_create_time(key.create_time());
  return seen;
}

// Keys are made when they are first needed, which keeps them off an agent's start. This gives the
// active one, or else has it made ready and then calls `again`.
state::shared<pb::RootKey> ready_key(call& asked, const snapshot& records, bool to_sign,
                                     action again) {
  auto key = keyring::active_key(records);
  if (key && (!to_sign || !key->public_key().empty())) return key;
  variables::prepare_key order;
  if (to_sign) order.signer = safe_of(asked).make_signer(key ? key->id() : "");
  const auto then = [again](call& same, const outcome&) { same.on_worker(again); };
  asked.agent.leader->send(variables::command{std::move(order), asked.when_done<outcome>(then)});
  return nullptr;
}

view key_list(const call& /*asked*/, const snapshot& records) {
  return table_view<pb::RootKey>(records, [&] {
    json_list rows;
    records.scan<pb::RootKey>({}, [&](const auto& row) {
      rows.add(view_of(*row.parse()));
      return true;
    });
    return page{rows.finish()};
  });
}

void list_keys(call& asked) {
  if (!ready_key(asked, asked.agent.store->read(), false, list_keys)) return;
  serve_view(asked, key_list, false);
}

void reply_changed(const call& asked, const outcome& done) {
  pb::RootKeyReply reply;
  if (done.key) *reply.mutable_key() = view_of(*done.key);
  reply.set_index(done.index);
  asked.reply(reply, done.index);
}

void rotate(call& asked) {
  if (const auto& name = asked.text("algo"); !name.empty() && name != "aes256-gcm") {
    refuse(fault::invalid, R"(?algo {:?} is not supported: the only one is "aes256-gcm")", name);
  }
  if (asked.number("publish_time").value_or(0) != 0) {
    refuse(fault::invalid, "?publish_time is not supported: a new key is active at once");
  }
  const bool full = asked.query.contains("full") && asked.flag("full", true);
  asked.agent.leader->send(
      variables::command{variables::rotate_key{full}, asked.when_done<outcome>(reply_changed)});
}

void remove(call& asked) {
  asked.agent.leader->send(variables::command{variables::remove_key{asked.id, asked.flag("force")},
                                              asked.when_done<outcome>(reply_changed)});
}

view key_set(const call& /*asked*/, const snapshot& records) {
  return table_view<pb::RootKey>(records, [&] { return page_of(keyring::public_keys(records)); });
}

void publish_keys(call& asked) {
  if (!ready_key(asked, asked.agent.store->read(), true, publish_keys)) return;
  serve_view(asked, key_set, false);
}

void describe_issuer(call& asked) {
  const auto& issuer = asked.agent.config.server().oidc_issuer();
  if (issuer.empty()) {
    refuse(fault::not_found, "OIDC Discovery endpoint disabled: the servers have no oidc_issuer");
  }
  pb::OpenIdConfiguration reply;
  reply.set_issuer(issuer);
  reply.set_jwks_uri(issuer.substr(0, issuer.find_last_not_of('/') + 1) + jwks_path);
  reply.add_algorithms("RS256");
  reply.add_response_types("code");
  reply.add_subject_types("public");
  asked.reply(reply);
}

struct claimant {
  pb::CredentialRequest request;
  state::shared<pb::Placement> placement;
  state::shared<pb::JobVersion> version;
};

// Only the node that holds a live allocation may ask for its tokens.
claimant check_claimant(const call& asked, const snapshot& records) {
  claimant who{asked.body<pb::CredentialRequest>(), records.find_by_id<pb::Placement>(asked.id)};
  const auto node =
      who.placement ? records.find_by_id<pb::Node>(who.placement->node_id()) : nullptr;
  if (!node || !keyring::same_secret(node->secret_id(), who.request.node_secret())) {
    refuse(fault::forbidden, "Permission denied: only an allocation's node may ask for its tokens");
  }
  if (records.with_observation(who.placement).finished()) {
    refuse(fault::forbidden, "Permission denied: the allocation has finished");
  }
  who.version = require(
      records.find<pb::JobVersion>(state::job_of(*who.placement), who.placement->job_revision()),
      "job version");
  return who;
}

void sign_identity(call& asked) {
  const auto records = asked.agent.store->read();
  const auto who = check_claimant(asked, records);
  const auto& config = asked.agent.config;
  const auto claims = require(keyring::claims_for(
      {config.region(), config.server().oidc_issuer()}, who.version->job(), *who.placement,
      who.request.task(), who.request.identity(), asked.agent.timers->now(), system_entropy()));
  const auto key = ready_key(asked, records, true, sign_identity);
  if (!key) return;
  pb::Credential given;
  given.set_token(require(keyring::sign_identity(safe_of(asked), *key, claims)));
  if (claims.exp() != 0) {
    const instant expires{std::chrono::seconds(claims.exp())};
    given.set_ttl(std::max<std::int64_t>((expires - asked.agent.timers->now()).count(), 1));
  }
  asked.reply(given);
}

void make_vault_token(call& asked) {
  const auto who = check_claimant(asked, asked.agent.store->read());
  const auto& placement = *who.placement;
  const auto* task =
      spec::find_task(who.version->job(), placement.task_group(), who.request.task());
  if (task == nullptr || task->vault().policies().empty() ||
      spec::find_identity(*task, spec::vault_identity) != nullptr) {
    refuse(fault::invalid, "the allocation has no task {:?} that uses Vault policies",
           who.request.task());
  }
  const auto& block = task->vault();
  vault::issue order{.job_id = placement.job_id(),
                     .group = placement.task_group(),
                     .policies = {block.policies().begin(), block.policies().end()},
                     .reply = asked.when_done<pb::Credential>(
                         [](const call& same, const auto& given) { same.reply(given); })};
  order.holder.set_allocation_id(placement.id());
  order.holder.set_task(task->name());
  order.holder.set_node_id(placement.node_id());
  order.holder.set_vault_namespace(block.namespace_());
  asked.agent.leader->send(vault::message(std::move(order)));
}

}  // namespace

void add_keyring_routes(route_table& routes) {
  routes.serve(method::get, "/v1/operator/keyring/keys", home::server, list_keys);
  routes.write(method::put, "/v1/operator/keyring/rotate", rotate);
  routes.write(method::erase, "/v1/operator/keyring/key/*", remove);
  routes.serve(method::get, jwks_path, home::server, publish_keys).slow();
  routes.serve(method::get, "/.well-known/openid-configuration", home::server, describe_issuer);
  routes.serve(method::put, "/v1/allocation/*/identity", home::server, sign_identity).slow();
  routes.write(method::put, "/v1/allocation/*/vault-token", make_vault_token).slow();
}

}  // namespace troupe::gateway
