#include "drivers/consul/registrar.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "drivers/base/digest.hpp"
#include "spec/text/words.hpp"
#include "state/base/utf8.hpp"
#include "state/json/codec.hpp"

namespace troupe::drivers::consul {
namespace {

const std::string owner_key = "troupe-node";
// Others may change a service's tags under enable_tag_override, so this tells when its job does.
const std::string tags_key = "troupe-tags";
constexpr std::size_t max_complaint_bytes = 300;

// The body of a success. Any other status is fault::not_found or fault::invalid.
void call(const connection& way, http::request asked, std::stop_token cancel,
          std::function<void(result<std::string>)> done) {
  asked.timeout = way.timeout;
  asked.target.insert(0, "/v1/agent/");
  way.agent->send(std::move(asked), std::move(cancel),
                  [done = std::move(done)](result<http::response> reply) {
                    if (!reply) return done(fail(fault::unavailable, "{}", reply.error().message));
                    if (reply->status == 200) return done(std::move(reply->body));
                    done(fail(reply->status == 404 ? fault::not_found : fault::invalid,
                              "HTTP {}: {}", reply->status,
                              mend_utf8(spec::trim(reply->body).substr(0, max_complaint_bytes))));
                  });
}

template <class Message>
result<Message> decoded(const std::string& text) {
  Message message;
  if (const auto read = json::decode(text, message); !read) {
    return fail(fault::invalid, "its reply is not Consul's: {}", read.error().message);
  }
  return message;
}

template <class Listing>
result<Listing> decoded_map(const std::string& text) {
  return decoded<Listing>(R"({"All":)" + text + "}");
}

pb::ConsulService signed_by(const std::string& owner, pb::ConsulService service) {
  auto& meta = *service.mutable_meta();
  meta[owner_key] = owner;
  meta["external-source"] = "nomad";
  if (service.enable_tag_override()) {
    meta[tags_key] = digest_of(fmt::to_string(fmt::join(service.tags(), "\n")));
  }
  return service;
}

std::map<std::string, std::string> tagged_addresses(const pb::ConsulService& service,
                                                    const pb::ConsulService& wanted) {
  std::map<std::string, std::string> found;
  for (const auto& [name, place] : service.tagged_addresses()) {
    const bool is_consuls = spec::is_one_of(name, "lan_ipv4 wan_ipv4 lan_ipv6 wan_ipv6");
    if (is_consuls && !wanted.tagged_addresses().contains(name)) continue;
    found[name] = fmt::format("{} {}", place.address(), place.port());
  }
  return found;
}

bool is_same(const pb::ConsulService& wanted, const pb::ConsulService& held) {
  const auto meta = [](const pb::ConsulService& one) {
    return std::map<std::string, std::string>(one.meta().begin(), one.meta().end());
  };
  const auto weights = [](const pb::ConsulService& one) {
    return one.has_weights() ? std::pair(one.weights().passing(), one.weights().warning())
                             : std::pair(1, 1);
  };
  return wanted.name() == held.service() && wanted.address() == held.address() &&
         wanted.port() == held.port() && meta(wanted) == meta(held) &&
         weights(wanted) == weights(held) &&
         wanted.enable_tag_override() == held.enable_tag_override() &&
         (wanted.enable_tag_override() || std::ranges::equal(wanted.tags(), held.tags())) &&
         tagged_addresses(wanted, wanted) == tagged_addresses(held, wanted);
}

// One call at a time, since a Consul agent makes its changes under one lock.
class round : public std::enable_shared_from_this<round> {
 public:
  round(connection way, wishes wanted, std::stop_token cancel,
        std::function<void(result<outcome>)> done)
      : way_(std::move(way)),
        wanted_(std::move(wanted)),
        cancel_(std::move(cancel)),
        done_(std::move(done)) {}

  void begin() { ask({.target = "services"}, &round::take_services); }

 private:
  struct change {
    std::string service_id;
    http::request asked;
  };

  void ask(http::request asked, void (round::*next)(const result<std::string>&)) {
    call(way_, std::move(asked), cancel_,
         [self = shared_from_this(), next](const auto& reply) { (*self.*next)(reply); });
  }

  void take_services(const result<std::string>& reply) {
    auto listed = reply.and_then(decoded_map<pb::ConsulServices>);
    if (!listed) return done_(fail(listed));
    for (auto& [id, service] : *listed->mutable_all()) {
      const auto mark = service.meta().find(owner_key);
      if (mark != service.meta().end() && mark->second == wanted_.owner) held_[id].Swap(&service);
    }
    if (held_.empty()) return plan();
    ask({.target = "checks"}, &round::take_checks);
  }

  void take_checks(const result<std::string>& reply) {
    auto listed = reply.and_then(decoded_map<pb::ConsulChecks>);
    if (!listed) return done_(fail(listed));
    for (auto& [id, check] : *listed->mutable_all()) {
      // An operator's own checks of the service, such as its maintenance mode, are left alone.
      if (held_.contains(check.service_id()) && id.starts_with(check_prefix)) {
        found_.checks[id].Swap(&check);
      }
    }
    plan();
  }

  void plan() {
    std::set<std::string_view> kept;  // Services and checks.
    for (const auto& service : wanted_.services) {
      kept.insert(service->id());
      for (const auto& check : service->checks()) kept.insert(check.check_id());
    }
    for (const auto& [id, service] : held_) {
      if (kept.contains(id) || (wanted_.spares && wanted_.spares(id))) continue;
      put(id, "service/deregister/" + http::escape(id));
    }
    for (const auto& service : wanted_.services) plan(signed_by(wanted_.owner, *service));
    // Last, so that a service is never without checks, and healthy for that reason.
    for (const auto& [id, check] : found_.checks) {
      if (kept.contains(id) || !kept.contains(check.service_id())) continue;
      put(check.service_id(), "check/deregister/" + http::escape(id));
    }
    go_on();
  }

  void plan(pb::ConsulService service) {
    const auto held = held_.find(service.id());
    bool differs = held == held_.end() || !is_same(service, held->second);
    for (auto& check : *service.mutable_checks()) {
      const auto state = found_.checks.find(check.check_id());
      differs |= state == found_.checks.end();
      // New tags must not take a healthy service out of use.
      if (state != found_.checks.end()) check.set_status(state->second.status());
    }
    if (differs) put(service.id(), "service/register", json::encode(service));
  }

  void put(const std::string& service_id, std::string target, std::string body = {}) {
    changes_.push_back(
        {service_id, {.method = "PUT", .target = std::move(target), .body = std::move(body)}});
  }

  void go_on() {
    while (!changes_.empty() && found_.refusals.contains(changes_.front().service_id)) {
      changes_.pop_front();
    }
    if (changes_.empty()) return done_(std::move(found_));
    ask(changes_.front().asked, &round::take_change);
  }

  void take_change(const result<std::string>& reply) {
    if (!reply && reply.error().kind == fault::unavailable) return done_(fail(reply));
    const bool was_gone =
        !reply && reply.error().kind == fault::not_found && changes_.front().asked.body.empty();
    if (!reply && !was_gone) found_.refusals[changes_.front().service_id] = reply.error().message;
    changes_.pop_front();
    go_on();
  }

  connection way_;
  wishes wanted_;
  std::stop_token cancel_;
  std::function<void(result<outcome>)> done_;
  std::map<std::string, pb::ConsulService> held_;  // Only the owner's.
  std::deque<change> changes_;
  outcome found_;
};

}  // namespace

void synchronize(const connection& way, wishes wanted, std::stop_token cancel,
                 std::function<void(result<outcome>)> done) {
  std::make_shared<round>(way, std::move(wanted), std::move(cancel), std::move(done))->begin();
}

void update_check(const connection& way, const std::string& check_id,
                  const pb::ConsulCheckState& state, std::stop_token cancel,
                  std::function<void(result<>)> done) {
  call(way,
       {.method = "PUT",
        .target = "check/update/" + http::escape(check_id),
        .body = json::encode(state)},
       std::move(cancel),
       [done = std::move(done)](const auto& reply) { done(reply.map([](const auto&) {})); });
}

void describe_agent(const connection& way, std::stop_token cancel,
                    std::function<void(result<pb::ConsulSelf>)> done) {
  call(way, {.target = "self"}, std::move(cancel), [done = std::move(done)](const auto& reply) {
    done(reply.and_then(decoded<pb::ConsulSelf>));
  });
}

}  // namespace troupe::drivers::consul
