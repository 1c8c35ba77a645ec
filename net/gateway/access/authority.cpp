#include "net/gateway/access/authority.hpp"

#include <algorithm>

#include "net/gateway/access/standing.hpp"
#include "net/gateway/gateway.hpp"
#include "net/rpc/server_peer.hpp"
#include "net/rpc/uplink.hpp"
#include "state/json/codec.hpp"

namespace troupe::gateway {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_remembered = 10'000;
// It outlasts the time for which a request is held while there is no leader.
constexpr duration long_patience = 10s;
// For when there is something else to go by.
constexpr duration short_patience = 2s;
// And no server seems to be within reach, which may be old news.
constexpr duration least_patience = 250ms;

// When full it starts afresh, which costs each bearer one look-up.
template <class Map>
void remember(Map& known, std::string_view key, typename Map::mapped_type value) {
  if (known.size() >= most_remembered) known.clear();
  known.insert_or_assign(std::string(key), std::move(value));
}

}  // namespace

bool authority::may_enforce() const {
  if (agent_.config.acl().enabled()) return true;
  if (agent_.store != nullptr) return false;
  if (agent_.client != nullptr) return agent_.client->is_under_acls();
  // A gateway stores nothing, so it assumes the worst until a server has told it.
  const auto told = agent_.uplink->welcome();
  return told.heartbeat_interval() == 0 || told.acl_enabled();
}

result<std::shared_ptr<const authority::compiled_policy>> authority::compile(
    const pb::AclPolicy& policy) {
  std::unique_lock lock(mutex_);
  const auto known = policies_.find(policy.name());
  if (known != policies_.end() && known->second->rules == policy.rules()) return known->second;
  const auto serial = ++compilations_;
  lock.unlock();
  auto rights = acl::parse_policy(policy.name(), policy.rules());
  // Passing over it could pass over a denial.
  if (!rights) {
    return fail(fault::forbidden, "Permission denied: this agent cannot read the policy {:?}",
                policy.name());
  }
  auto made = std::make_shared<const compiled_policy>(
      compiled_policy{policy.rules(), std::move(*rights), serial});
  lock.lock();
  remember(policies_, policy.name(), made);
  return made;
}

result<bearer> authority::bearer_of(const pb::Standing& standing) {
  const auto* kind = std::ranges::find(kind_names, standing.kind());
  if (kind == kind_names.end()) {
    return fail(fault::forbidden, "Permission denied: this agent does not know the token's kind");
  }
  bearer made{.is = static_cast<bearer::kind>(kind - kind_names.begin()),
              .id = standing.id(),
              .name = standing.name(),
              .task = standing.task()};
  if (standing.has_expires()) made.expires = from_nanos(standing.expires());
  if (standing.management()) {
    made.rights = acl::rights::management();
    return made;
  }
  for (const auto& each : standing.policies()) {
    const auto policy = compile(each);
    if (!policy) return fail(policy);
    made.policies.insert(each.name());
    made.rights.merge((*policy)->rights);
    made.outlook += fmt::format("{} ", (*policy)->serial);
  }
  made.outlook.append(1, '/').append(standing.task().SerializeAsString());
  return made;
}

authority::verdict authority::unless_expired(std::shared_ptr<const bearer> who) const {
  if (!who->expires || agent_.timers->now() < *who->expires) return who;
  return fail(
      fault::forbidden, "Permission denied: {}",
      who->is == bearer::kind::token ? "ACL token expired" : "the workload identity has expired");
}

authority::verdict authority::look_up(std::string_view token, const state::snapshot& records) {
  const edition current{records.index_of<pb::AclToken>(), records.index_of<pb::AclPolicy>(),
                        records.index_of<pb::AclRole>(), records.index_of<pb::RootKey>()};
  std::shared_ptr<const bearer> who;
  {
    const std::scoped_lock lock(mutex_);
    const auto known = bearers_.find(token);
    if (known != bearers_.end() && known->second.from == current) who = known->second.who;
  }
  if (!who) {
    auto made = standing_of(token, records, agent_.config.acl().enabled(), agent_.timers->now())
                    .and_then([this](const auto& standing) { return bearer_of(standing); });
    if (!made) return fail(made);
    if (made->is == bearer::kind::token) made->token = records.token_with_secret(token);
    who = std::make_shared<const bearer>(std::move(*made));
    const std::scoped_lock lock(mutex_);
    // Nothing here would tell when a node is purged.
    if (who->is != bearer::kind::node) remember(bearers_, token, {who, current});
  }
  if (who->is == bearer::kind::workload) {
    if (const auto alive = check_alive(records, who->id); !alive) return fail(alive);
  }
  return unless_expired(std::move(who));
}

std::shared_ptr<const bearer> authority::last_answer(const std::string& token) {
  const std::scoped_lock lock(mutex_);
  const auto known = answers_.find(token);
  if (known == answers_.end()) return nullptr;
  const auto end = later(known->second.heard_at, agent_.config.acl().token_ttl());
  return agent_.timers->now() < end ? known->second.who : nullptr;
}

authority::verdict authority::hear(const std::string& token, const std::string& reply) {
  pb::Standing standing;
  auto made = json::decode(reply, standing).and_then([&] { return bearer_of(standing); });
  if (!made) return fail(made);
  auto who = std::make_shared<const bearer>(std::move(*made));
  const std::scoped_lock lock(mutex_);
  remember(answers_, token, {who, agent_.timers->now()});
  return who;
}

authority::verdict authority::without_leader(const std::string& token, std::string_view trouble) {
  if (agent_.store != nullptr) return look_up(token, agent_.store->read());
  if (auto who = last_answer(token)) return unless_expired(std::move(who));
  return fail(fault::unavailable, "the token cannot be checked: {}", trouble);
}

duration authority::patience_for(const std::string& token, bool is_needed) {
  if (agent_.store != nullptr) return short_patience;
  if (is_needed && !last_answer(token)) return long_patience;
  return agent_.uplink->reachable() ? short_patience : least_patience;
}

void authority::ask_leader(const std::string& token, bool is_needed,
                           std::function<void(verdict)> then) {
  if (agent_.store != nullptr && agent_.journal->leader_address().empty()) {
    return then(without_leader(token, {}));
  }
  const auto judge = [this, token](const result<drivers::http::response>& reply) -> verdict {
    if (!reply) return without_leader(token, reply.error().message);
    if (reply->status == 200) return hear(token, reply->body);
    if (reply->status != 403) return without_leader(token, reply->body);
    const std::scoped_lock lock(mutex_);
    answers_.erase(token);
    return fail(fault::forbidden, "{}", reply->body);
  };
  rpc::make_server_peer(*agent_.timers, make_handler(agent_, source::caller))
      ->send({.target = "/v1/acl/bearer",
              .headers = {{"x-nomad-token", token}},
              .timeout = patience_for(token, is_needed)},
             {}, [&agent = agent_, judge, then = std::move(then)](auto reply) {
               if (agent.stopping) return;
               agent.workers.post([judge, then, reply = std::move(reply)] { then(judge(reply)); });
             });
}

}  // namespace troupe::gateway
