#include "net/gateway/access/admission.hpp"

#include <optional>

#include "net/gateway/access/authority.hpp"
#include "net/gateway/access/escort.hpp"
#include "net/gateway/access/rules.hpp"
#include "net/gateway/access/standing.hpp"
#include "spec/text/words.hpp"

namespace troupe::gateway {
namespace {

using namespace std::chrono_literals;
using manner = access_rule::manner;
using step = std::function<void(call&)>;

// A stream outlives its token by this, and by the time that the servers take to answer.
constexpr duration recheck_interval = 2s;
constexpr duration handshake_patience = 10s;

// Not counted references, which every thread would contend for.
std::shared_ptr<const bearer> lasting(const bearer& who) {
  return {std::shared_ptr<const bearer>(), &who};
}

std::shared_ptr<const bearer> unchecked() {
  static const bearer who{.is = bearer::kind::unchecked, .rights = acl::rights::management()};
  return lasting(who);
}

std::shared_ptr<const bearer> nobody() {
  static const bearer who{.id = "anonymous", .outlook = "nobody"};
  return lasting(who);
}

manner manner_of(const call& asked) {
  return asked.chosen->rule != nullptr ? asked.chosen->rule->how : manner::usual;
}

void decide(call& asked, authority::verdict found, const state::snapshot* records) {
  if (!found && manner_of(asked) == manner::optional) found = nobody();
  asked.who = require(std::move(found));
  const auto& who = *asked.who;
  if (who.is == bearer::kind::unchecked) return;
  const auto* rule = asked.chosen->rule;
  if (rule == nullptr) refuse(fault::forbidden, "Permission denied: no rule covers this endpoint");
  if (who.is_management() || rule->check == nullptr) return;
  rule->check({asked, who, records, rule->wanted});
}

// A follower asks the leader, so that a change counts at once on every agent.
void examine(call& asked, step then) {
  auto& agent = asked.agent;
  const auto token = token_in(asked.request);
  if (agent.store != nullptr && (asked.chosen->where == home::server || agent.leader->leading())) {
    {
      const auto records = agent.store->read();
      decide(asked, agent.access->look_up(token, records), &records);
    }
    return then(asked);
  }
  agent.access->ask_leader(
      std::string(token), manner_of(asked) != manner::optional,
      [self = asked.shared_from_this(), then = std::move(then)](const authority::verdict& found) {
        self->attempt([&](call& same) {
          if (same.agent.store == nullptr) {
            decide(same, found, nullptr);
          } else {
            const auto records = same.agent.store->read();
            decide(same, found, &records);
          }
          then(same);
        });
      });
}

// Takes the refusal of a request that is examined again, and ends the reply that is under way.
class objection final : public http::responder {
 public:
  explicit objection(std::weak_ptr<escort> guarded) : guarded_(std::move(guarded)) {}

  void send(http::head /*first*/, http::body whole) override {
    if (const auto reply = guarded_.lock()) reply->cut_off({fault::forbidden, *whole});
  }
  void begin(http::head /*first*/) override {}
  void write(std::string /*piece*/, std::function<void()> /*written*/) override {}
  void end() override {}
  void on_gone(std::function<void()> /*then*/) override {}

 private:
  std::weak_ptr<escort> guarded_;
};

void examine_later(call& copy, const std::weak_ptr<escort>& guarded) {
  copy.after(recheck_interval, [guarded](call& same) {
    if (guarded.expired()) return;
    examine(same, [guarded](call& passed) { examine_later(passed, guarded); });
  });
}

// It works on a copy, since the handler may give its request away.
void keep_examining(const call& asked, const std::weak_ptr<escort>& guarded) {
  const auto copy =
      std::make_shared<call>(asked.agent, asked.request, std::make_shared<objection>(guarded));
  copy->chosen = asked.chosen;
  copy->id = asked.id;
  copy->query = asked.query;
  examine_later(*copy, guarded);
}

// A browser cannot set a header on a WebSocket, so it sends its token as the first message.
void await_handshake(call& asked, const std::shared_ptr<escort>& guarded, step then) {
  const auto timer = asked.agent.timers->after(handshake_patience, [weak = std::weak_ptr(guarded)] {
    if (const auto late = weak.lock()) late->cut_off({fault::invalid, "no handshake came"});
  });
  guarded->hear_first([self = asked.shared_from_this(), timer, then](const std::string& message) {
    self->agent.timers->cancel(timer);
    self->on_worker([message, then](call& same) {
      pb::Handshake given;
      require(json::decode(message, given));
      if (const auto token = spec::trim(given.auth_token()); !token.empty()) {
        auto& headers = same.request.headers;
        headers.emplace(headers.begin(), "x-nomad-token", token);
      }
      then(same);
    });
  });
}

void admit_for_long(call& asked, step then) {
  const auto guarded = std::make_shared<escort>(std::move(asked.out));
  asked.out = guarded;
  const auto begin = [weak = std::weak_ptr(guarded), then = std::move(then)](call& same) {
    examine(same, [weak, then](call& passed) {
      if (passed.who->is != bearer::kind::unchecked) keep_examining(passed, weak);
      then(passed);
    });
  };
  if (!asked.request.wants_websocket() || !asked.flag("ws_handshake")) return begin(asked);
  await_handshake(asked, guarded, begin);
}

void describe_bearer(call& asked) {
  const auto& agent = asked.agent;
  asked.reply(require(standing_of(token_in(asked.request), agent.store->read(),
                                  agent.config.acl().enabled(), agent.timers->now())));
}

}  // namespace

void bind_rules(route_table& routes) {
  routes.serve(method::get, "/v1/acl/bearer", home::server, describe_bearer);
  for (auto& each : routes.all()) each.rule = rule_for(each);
}

void admit(call& asked, std::function<void(call&)> then) {
  if (!asked.agent.access->may_enforce() && !is_identity(token_in(asked.request))) {
    asked.who = unchecked();
    return then(asked);
  }
  if (manner_of(asked) == manner::open) {
    asked.who = nobody();
    return then(asked);
  }
  if (manner_of(asked) == manner::lasting) return admit_for_long(asked, std::move(then));
  examine(asked, std::move(then));
}

void check_still_admitted(call& asked, const state::snapshot& records) {
  if (asked.who->is == bearer::kind::unchecked || manner_of(asked) == manner::open) return;
  decide(asked, asked.agent.access->look_up(token_in(asked.request), records), &records);
}

std::string visibility_key(const call& asked) { return asked.who->outlook; }

}  // namespace troupe::gateway
