// The node's `consul` attendant. It finds out what the local Consul agent is, and keeps it in step
// with the desk. Each round starts from what Consul holds, so a restart of either needs no code.
#include <spdlog/spdlog.h>
#include <algorithm>

#include "actors/client/consul/desk.hpp"
#include "actors/client/node.hpp"
#include "actors/client/premises.hpp"
#include "actors/client/services/hiring.hpp"
#include "actors/client/services/monitor.hpp"
#include "drivers/consul/registrar.hpp"

namespace troupe::client::consul {
namespace {

using namespace std::chrono_literals;
namespace api = drivers::consul;

constexpr duration describe_interval = 15s;
constexpr duration search_interval = 2s;  // While Consul is missing, or refuses something.

duration round_interval(const std::map<std::string, request>& asked) {
  if (asked.empty()) return describe_interval;
  auto keenest = interest::none;
  for (const auto& [id, one] : asked) keenest = std::max(keenest, one.watching);
  if (keenest == interest::health) return 250ms;
  return keenest == interest::restarts ? 1s : 3s;
}

void set_attributes(premises& home, const pb::ConsulSelf::Config& agent) {
  home.revise_node([agent](pb::Node& node) {
    auto& attributes = *node.mutable_attributes();
    attributes["consul.version"] = agent.version();
    attributes["consul.revision"] = agent.revision();
    attributes["consul.sku"] = agent.version().find("+ent") == std::string::npos ? "oss" : "ent";
    attributes["consul.datacenter"] = agent.datacenter();
    attributes["consul.server"] = agent.server() ? "true" : "false";
    attributes["unique.consul.name"] = agent.node_name();
  });
}

// The attributes outlast a restart, so that no system job is stopped for want of them. Once nothing
// runs here, they would only draw work to a node whose Consul may be gone for good.
void drop_attributes_if_idle(premises& home) {
  if (!home.node.load()->attributes().contains("consul.version")) return;
  for (const auto& id : home.book->ids()) {
    if (const auto own = home.book->find(id); own && !own->finished()) return;
  }
  home.revise_node([](pb::Node& node) {
    auto& attributes = *node.mutable_attributes();
    for (auto each = attributes.begin(); each != attributes.end();) {
      const bool is_consuls =
          each->first.starts_with("consul.") || each->first.starts_with("unique.consul.");
      each = is_consuls ? attributes.erase(each) : std::next(each);
    }
  });
}

answer answer_to(const request& asked, const result<api::outcome>& ended) {
  answer given{.number = asked.number};
  if (!ended) {
    given.trouble = ended.error().message;
    return given;
  }
  for (const auto& service : asked.services) {
    if (const auto why = ended->refusals.find(service->id()); why != ended->refusals.end()) {
      given.refusals.insert(*why);
    }
    for (const auto& check : service->checks()) {
      const auto state = ended->checks.find(check.check_id());
      if (state == ended->checks.end()) continue;
      given.checks[state->first] = {.found = services::status_named(state->second.status()),
                                    .output = state->second.output()};
    }
  }
  return given;
}

class liaison final : public attendant {
 public:
  explicit liaison(std::shared_ptr<desk> shared_desk) : desk_(std::move(shared_desk)) {}

  void look(post& self) override {
    const auto& home = self.home();
    if (!home.consul.agent) return;
    if (!describing_ && fingerprints(home.configured, "consul")) {
      if (self.now() >= describe_at_) describe(self);
      if (!describing_) self.wake_by(describe_at_);
    }
    if (!round_trouble_.empty()) self.wait_for({.reason = round_trouble_});
    if (in_round_) return;
    const auto revision = desk_->revision();
    if (revision == 0 && !has_answered_) return;
    // While Consul fails, a new request gets its answer at once all the same.
    if (revision != served_revision_ || self.now() >= round_at_) {
      served_revision_ = revision;
      begin_round(self);
    } else {
      self.wake_by(round_at_);
    }
  }

 private:
  void describe(post& self) {
    describing_ = true;
    api::describe_agent(self.home().consul, self.ending(),
                        self.later<result<pb::ConsulSelf>>(
                            [this, &self](const auto& found) { take_description(self, found); }));
  }

  void take_description(post& self, const result<pb::ConsulSelf>& found) {
    auto& home = self.home();
    describing_ = false;
    describe_at_ = self.now() + (found ? describe_interval : search_interval);
    has_answered_ |= found || found.error().kind != fault::unavailable;
    if (!found) {
      if (!has_answered_) drop_attributes_if_idle(home);
      // A node that has no Consul, and was told of none, has nothing to complain of.
      if (has_answered_ || home.configured.agent.consul().has_address()) {
        warn_once(description_trouble_, "cannot ask Consul what it is: " + found.error().message);
      }
      return;
    }
    description_trouble_.clear();
    const auto text = found->SerializeAsString();
    if (found->config().version().empty() || text == description_) return;
    description_ = text;
    spdlog::info("Consul {} is at {}", found->config().version(), home.consul.address);
    set_attributes(home, found->config());
  }

  void begin_round(post& self) {
    auto& home = self.home();
    in_round_ = true;
    const auto asked = std::make_shared<std::map<std::string, request>>(desk_->requests());
    // An allocation's attendant may have failed before it could withdraw its request.
    std::erase_if(*asked, [&](const auto& one) {
      const auto own = home.book->find(one.first);
      if (!own) desk_->forget(one.first);
      return !own || own->finished();
    });
    api::wishes wanted{.owner = home.book->node()->id()};
    for (const auto& [id, one] : *asked) {
      wanted.services.insert(wanted.services.end(), one.services.begin(), one.services.end());
    }
    // Just after a restart, an allocation that still runs may not have asked yet.
    wanted.spares = [&home, asked](const std::string& service_id) {
      const auto id = services::allocation_of(service_id);
      const auto own = asked->contains(id) ? nullptr : home.book->find(id);
      return own && !own->finished() && services::has_services(*own);
    };
    api::synchronize(home.consul, std::move(wanted), self.ending(),
                     self.later<result<api::outcome>>([this, &self, asked](const auto& ended) {
                       end_round(self, *asked, ended);
                     }));
  }

  void end_round(post& self, const std::map<std::string, request>& asked,
                 const result<api::outcome>& ended) {
    in_round_ = false;
    const bool went_well = ended && ended->refusals.empty();
    round_at_ = self.now() + (went_well ? round_interval(asked) : search_interval);
    if (went_well) {
      round_trouble_.clear();
    } else if (ended) {
      const auto& [id, why] = *ended->refusals.begin();
      warn_once(round_trouble_, fmt::format("Consul refuses a change to {}: {}", id, why));
    } else {
      warn_once(round_trouble_, "cannot keep Consul in step: " + ended.error().message);
    }
    for (const auto& [id, one] : asked) {
      if (desk_->reply(id, answer_to(one, ended)))
        self.home().attendants.send(duty::services, id, {});
    }
  }

  static void warn_once(std::string& last, std::string trouble) {
    if (trouble != last) spdlog::warn("{}", trouble);
    last = std::move(trouble);
  }

  std::shared_ptr<desk> desk_;
  bool has_answered_ = false;

  bool describing_ = false;
  instant describe_at_;
  std::string description_;
  std::string description_trouble_;

  bool in_round_ = false;
  instant round_at_;
  std::uint64_t served_revision_ = 0;
  std::string round_trouble_;
};

}  // namespace

attendant_factory attendants(std::shared_ptr<desk> shared_desk) {
  return [shared_desk = std::move(shared_desk)] { return std::make_unique<liaison>(shared_desk); };
}

}  // namespace troupe::client::consul
