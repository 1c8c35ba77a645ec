#include "actors/vault/logic.hpp"

#include <spdlog/spdlog.h>
#include <algorithm>

#include "actors/vault/credential.hpp"
#include "drivers/vault/connection.hpp"
#include "drivers/vault/reply.hpp"
#include "state/json/codec.hpp"

namespace troupe::vault {
namespace {

using namespace std::chrono_literals;
using accessor = state::shared<pb::VaultAccessor>;
using drivers::vault::read_reply;

constexpr std::size_t max_revocations_at_once = 16;
constexpr duration retry_delay = 2s;
constexpr duration check_delay = 100ms;
// Shorter than a node waits, so that it hears why.
constexpr duration vault_patience = 10s;

task_key key_of(const pb::VaultAccessor& held) { return {held.allocation_id(), held.task()}; }

bool is_over(const state::snapshot& stored, const std::string& allocation_id) {
  auto placement = stored.find_by_id<pb::Placement>(allocation_id);
  return !placement || stored.with_observation(std::move(placement)).finished();
}

class decision {
 public:
  decision(issuer& self, const settings& configured, const state::snapshot& stored, instant now)
      : self_(self),
        configured_(configured),
        token_(configured.token.load()),
        stored_(stored),
        now_(now) {}

  step take(const message* event) && {
    if (event != nullptr) std::visit([this](const auto& heard) { hear(heard); }, *event);
    check_new_ones();
    if (!token_->empty()) {
      tend_own_token();
      revoke_some();
    }
    return std::move(out_);
  }

 private:
  void hear(const runtime::news& heard) {
    for (const auto& fact : heard.facts) {
      doom_all_of(std::get<state::shared<pb::Observation>>(fact.value)->id());
    }
  }

  // A node that asks again takes the place of its earlier request, so that each task has one
  // token in the making.
  void hear(const issue& asked) {
    if (token_->empty()) {
      return asked.reply(fail(fault::unavailable, "the servers have no Vault token of their own"));
    }
    auto& order = self_.orders[key_of(asked.holder)];
    order.asked = asked;
    if (self_.own) return send(order);
    self_.ask_own_at = now_;
  }

  void hear(const token_changed& /*news*/) {
    self_.own.reset();
    self_.ask_own_at = now_;
    self_.revoke_not_before = now_;
  }

  void hear(const answered& news) {
    if (news.kind == errand::create) return created(news);
    if (news.kind == errand::revoke) return revoked(news);
    // One that was replaced meanwhile is about to be looked up.
    if (std::exchange(self_.asked_about, nullptr) != token_) return;
    if (news.kind == errand::renew_own && !self_.own) return;
    const auto said = read_reply(news.reply);
    if (!said) return own_token_failed(said.error());
    self_.trouble.clear();
    auto ttl = said->auth().lease_duration();
    if (news.kind == errand::look_up_own) {
      const auto& data = said->data();
      ttl = data.ttl();
      self_.own = {.role = data.role(),
                   .is_root = std::ranges::count(data.policies(), "root") > 0,
                   .renews = data.renewable() && ttl > 0};
      if (ttl > 0 && !data.renewable()) {
        spdlog::warn("the servers' Vault token cannot be renewed, and expires in {} s", ttl);
      }
      for (auto& [key, order] : self_.orders) send(order);
    }
    self_.ask_own_at.reset();
    if (self_.own && self_.own->renews) {
      self_.ask_own_at = now_ + std::max<duration>(std::chrono::seconds(ttl), 1s) / 2;
    }
  }

  void own_token_failed(const error& why) {
    const auto text = fmt::format("the servers' own Vault token cannot be used: {}", why.message);
    complain(text);
    self_.ask_own_at = now_ + retry_delay;
    std::erase_if(self_.orders, [&](const auto& each) {
      if (!each.second.sent) each.second.asked.reply(fail(fault::unavailable, "{}", text));
      return !each.second.sent;
    });
  }

  void send(issuer::order& order) {
    if (std::exchange(order.sent, true)) return;
    const auto& asked = order.asked;
    const auto& holder = asked.holder;
    pb::VaultTokenOrder wanted;
    wanted.mutable_policies()->Add(asked.policies.begin(), asked.policies.end());
    wanted.set_display_name(holder.allocation_id() + '-' + holder.task());
    wanted.mutable_meta()->insert({{"AllocationID", holder.allocation_id()},
                                   {"JobID", asked.job_id},
                                   {"TaskGroup", asked.group},
                                   {"Task", holder.task()},
                                   {"NodeID", holder.node_id()},
                                   {"Namespace", holder.vault_namespace()}});
    wanted.set_ttl(fmt::format(
        "{}s", std::chrono::ceil<std::chrono::seconds>(configured_.task_token_ttl).count()));
    const auto& role =
        configured_.create_from_role.empty() ? self_.own->role : configured_.create_from_role;
    // A role sets its own period, and without one only root may make a token that renews for ever.
    if (role.empty() && self_.own->is_root) wanted.set_period(wanted.ttl());
    ask(errand::create, holder, role.empty() ? "create" : "create/" + drivers::http::escape(role),
        &wanted);
  }

  void created(const answered& news) {
    const auto key = key_of(news.subject);
    const auto order = self_.orders.extract(key);
    const auto reply = order ? order.mapped().asked.reply : runtime::reply<pb::Credential>();
    const auto said = read_reply(news.reply);
    if (!said) {
      const bool is_final = said.error().kind == fault::invalid;
      return reply(
          fail(is_final ? fault::invalid : fault::unavailable, "{}", said.error().message));
    }
    const auto& auth = said->auth();
    if (auth.accessor().empty()) {
      return reply(fail(fault::invalid,
                        "Vault made a token that cannot be revoked: its role must have the "
                        "token_type \"service\""));
    }
    auto record = news.subject;
    record.set_id(auth.accessor());
    record.set_create_time(to_nanos(now_));
    const auto kept = out_.change.put(std::move(record));
    if (!order) return self_.doomed.push_back(kept);
    if (auto last = std::exchange(self_.live[key], kept)) self_.doomed.push_back(std::move(last));
    self_.unchecked.push_back(kept);

    const auto once_stored = [reply, given = credential_in(*said)](const auto& stored) {
      reply(stored.and_then([&](const auto&) { return given; }));
    };
    out_.answers.push_back({runtime::reply<runtime::receipt>(once_stored), runtime::receipt{}});
  }

  void revoked(const answered& news) {
    const auto held = self_.revoking.extract(news.subject.id());
    if (!held) return;
    const auto said = read_reply(news.reply);
    // Older Vaults answer so for a token that has expired.
    if (said || said.error().message.find("invalid accessor") != std::string::npos) {
      return out_.change.erase(held.mapped());
    }
    complain("a task's Vault token cannot be revoked yet: " + said.error().message);
    self_.doomed.push_back(held.mapped());
    self_.revoke_not_before = now_ + retry_delay;
  }

  void doom_all_of(const std::string& allocation_id) {
    auto next = self_.live.lower_bound({allocation_id, ""});
    while (next != self_.live.end() && next->first.first == allocation_id) {
      self_.doomed.push_back(std::move(next->second));
      next = self_.live.erase(next);
    }
  }

  void check_new_ones() {
    for (auto& all = self_.unchecked; !all.empty(); all.pop_front()) {
      const auto index = all.front()->create_index();
      if (index == 0 || index > stored_.index()) return out_.wake_by(now_ + check_delay);
      if (is_over(stored_, all.front()->allocation_id())) doom_all_of(all.front()->allocation_id());
    }
  }

  void tend_own_token() {
    if (self_.asked_about || !self_.ask_own_at) return;
    if (now_ < *self_.ask_own_at) return out_.wake_by(*self_.ask_own_at);
    self_.asked_about = token_;
    if (self_.own) return ask(errand::renew_own, {}, "renew-self", nullptr);
    ask(errand::look_up_own, {}, "lookup-self", nullptr);
  }

  void revoke_some() {
    if (self_.doomed.empty()) return;
    if (now_ < self_.revoke_not_before) return out_.wake_by(self_.revoke_not_before);
    while (!self_.doomed.empty() && self_.revoking.size() < max_revocations_at_once) {
      const auto next = self_.doomed.front();
      self_.doomed.pop_front();
      self_.revoking[next->id()] = next;
      pb::VaultTokenName named;
      named.set_accessor(next->id());
      ask(errand::revoke, *next, "revoke-accessor", &named);
    }
  }

  void ask(errand kind, const pb::VaultAccessor& subject, const std::string& action,
           const google::protobuf::Message* body) {
    auto request = drivers::vault::request_as(
        *token_, subject.vault_namespace(), kind == errand::look_up_own ? "GET" : "POST",
        "/v1/auth/token/" + action, body != nullptr ? json::encode(*body) : "");
    request.timeout = vault_patience;
    out_.calls.push_back({kind, subject, std::move(request)});
  }

  void complain(const std::string& text) {
    if (std::exchange(self_.trouble, text) != text) spdlog::warn("{}", text);
  }

  issuer& self_;
  const settings& configured_;
  const std::shared_ptr<const std::string> token_;
  const state::snapshot& stored_;
  const instant now_;
  step out_;
};

}  // namespace

issuer load(const state::snapshot& stored) {
  issuer self;
  stored.scan<pb::VaultAccessor>({}, [&](const auto& row) {
    accessor held = row.parse();
    if (!is_over(stored, held->allocation_id())) {
      auto& newest = self.live[key_of(*held)];
      if (!newest || newest->create_index() < held->create_index()) std::swap(newest, held);
    }
    if (held) self.doomed.push_back(std::move(held));
    return true;
  });
  return self;
}

step decide(issuer& self, const message* event, const settings& configured,
            const state::snapshot& stored, instant now) {
  return decision(self, configured, stored, now).take(event);
}

}  // namespace troupe::vault
