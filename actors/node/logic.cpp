#include "actors/node/logic.hpp"

#include <algorithm>
#include <set>

#include "state/encoded.hpp"

namespace troupe::node {
namespace {

constexpr int events_kept = 10;

bool silent(pb::NodeStatus status) {
  return status == pb::NODE_DOWN || status == pb::NODE_DISCONNECTED;
}

// The client's description, with what the servers know left as it is.
pb::Node described_anew(const pb::Node& known, const pb::Node& described) {
  pb::Node next = known;
  next.set_id(described.id());
  next.set_secret_id(described.secret_id());
  next.set_name(described.name());
  next.set_datacenter(described.datacenter());
  next.set_node_class(described.node_class());
  next.set_node_pool(described.node_pool().empty() ? "default" : described.node_pool());
  next.set_http_addr(described.http_addr());
  next.set_tls_enabled(described.tls_enabled());
  *next.mutable_attributes() = described.attributes();
  *next.mutable_meta() = described.meta();
  *next.mutable_drivers() = described.drivers();
  *next.mutable_node_resources() = described.node_resources();
  *next.mutable_reserved_resources() = described.reserved_resources();
  *next.mutable_host_networks() = described.host_networks();
  *next.mutable_host_volumes() = described.host_volumes();
  return next;
}

allocation::notice notice_for(const tenant& each, const bulletin& common) {
  return {common.status, each.system ? common.system_eviction : common.eviction, each.preempted_by};
}

// One decision. The record is copied only if something changes it.
class turn {
 public:
  turn(node& self, const leader::settings& config, instant now)
      : self_(self), config_(config), now_(now) {}

  void take(const runtime::news& heard) {
    for (const auto& fact : heard.facts) {
      if (const auto* seen = std::get_if<state::shared<pb::Observation>>(&fact.value)) {
        self_.tenants.erase((*seen)->id());
        continue;
      }
      // A job also rewrites the placements of allocations that have finished.
      const auto& placement = *std::get<state::shared<pb::Placement>>(fact.value);
      if (placement.create_index() == placement.modify_index() ||
          self_.tenants.contains(placement.id())) {
        adopt(placement);
        mark_victims(placement);
      }
    }
  }

  void adopt(const pb::Placement& placement) {
    const auto [entry, added] = self_.tenants.try_emplace(placement.id());
    entry->second.system = placement.job_type() == "system";
    entry->second.outlasts_silence = placement.lost_after() != 0;
    if (added && self_.told != bulletin{}) to_tell_.insert(placement.id());
  }

  void mark_victims(const pb::Placement& placement) {
    for (const auto& victim : placement.preempts()) {
      const auto found = self_.tenants.find(victim.allocation_id());
      if (found == self_.tenants.end() || found->second.preempted_by == placement.id()) continue;
      found->second.preempted_by = placement.id();
      to_tell_.insert(found->first);
    }
  }

  void take(const hello& greeting) { out_.answers.push_back({greeting.reply, greet(greeting)}); }

  void take(const heartbeat& beat) {
    if (!exists() || silent(record().status())) {
      out_.welcome.emplace(beat.reply, fail(fault::unavailable, "the node was marked down"));
      return;
    }
    heard_from();
    if (beat.ready && record().status() == pb::NODE_INITIALIZING) become(pb::NODE_READY, "");
    out_.welcome.emplace(beat.reply, welcome(record(), config_));
  }

  void take(const command& order) {
    if (!exists()) {
      out_.answers.push_back({order.reply, fail(fault::not_found, "node not found")});
    } else if (std::holds_alternative<purge>(order.action)) {
      self_.purgers.push_back(order.reply);
      edit().set_purging(true);
      become(pb::NODE_DOWN, "The node is being purged");
    } else if (const auto* drain = std::get_if<set_drain>(&order.action)) {
      change_drain(*drain);
      out_.answers.push_back({order.reply, runtime::receipt{}});
    } else {
      const auto wanted = std::get<set_eligibility>(order.action).eligibility;
      out_.answers.push_back({order.reply, change_eligibility(wanted)});
    }
  }

  void take(const notice_wanted& request) { to_tell_.insert(request.allocation_id); }

  void take(const collect& request) {
    force_collection_ = true;
    out_.answers.push_back({request.reply, runtime::receipt{}});
  }

  // Only a timer may find silence: after a step of the wall clock, other messages must not.
  void check_heartbeat() {
    if (!exists() || silent(record().status()) || now_ < next_check()) return;
    // The grace runs from when the lapse is noticed, as this server may itself have been frozen.
    if (!std::exchange(self_.overdue, true)) self_.silent_at = now_ + config_.heartbeat_grace;
    if (now_ < self_.silent_at) return;
    const bool may_return = any_tenant([](const tenant& each) { return each.outlasts_silence; });
    note("Cluster", "Node heartbeat missed");
    become(may_return ? pb::NODE_DISCONNECTED : pb::NODE_DOWN, "Its heartbeats have stopped");
  }

  step finish() {
    if (exists() && record().status() == pb::NODE_DISCONNECTED && self_.tenants.empty()) {
      become(pb::NODE_DOWN, "Its heartbeats have stopped");
    }
    if (exists() && record().drain()) advance_drain();
    tell_tenants();
    if (exists() && !silent(record().status())) out_.wake_by(next_check());
    if (draft_) {
      draft_->set_generation(draft_->generation() + 1);
      self_.record = out_.change.replace(self_.record, std::move(*draft_));
      draft_.reset();
    }
    if (exists() && record().status() == pb::NODE_DOWN && self_.tenants.empty()) expire();
    out_.finished = !exists() && self_.tenants.empty();
    return std::move(out_);
  }

 private:
  bool exists() const { return draft_ || self_.record; }
  const pb::Node& record() const {
    if (draft_) return *draft_;
    return self_.record ? *self_.record : pb::Node::default_instance();
  }
  pb::Node& edit() {
    if (!draft_) draft_ = pb::Node(record());
    return *draft_;
  }

  template <class Test>
  bool any_tenant(Test test) const {
    return std::ranges::any_of(self_.tenants, [&](const auto& each) { return test(each.second); });
  }

  instant next_check() const {
    return self_.overdue ? self_.silent_at : self_.silent_at - config_.heartbeat_grace;
  }

  void heard_from() {
    self_.overdue = false;
    self_.silent_at = now_ + config_.min_heartbeat_ttl + config_.heartbeat_grace;
  }

  void note(const char* subsystem, const char* what) {
    auto& events = *edit().mutable_events();
    if (events.size() >= events_kept) events.erase(events.begin());
    auto& event = *events.Add();
    event.set_subsystem(subsystem);
    event.set_message(what);
    event.set_timestamp(to_nanos(now_));
  }

  void become(pb::NodeStatus status, const char* why) {
    edit().set_status(status);
    edit().set_status_description(why);
    // Rounded up, so that collection is never early.
    edit().set_status_updated_at(
        std::chrono::ceil<std::chrono::seconds>(now_).time_since_epoch().count());
  }

  result<runtime::receipt> greet(const hello& greeting) {
    const bool known = exists();
    if (known && record().secret_id() != greeting.described.secret_id()) {
      return fail(fault::forbidden, "another node already has the ID {}", self_.id);
    }
    if (record().purging() || (!known && !self_.tenants.empty())) {
      return fail(fault::unavailable, "the node is being purged");
    }
    auto next = described_anew(record(), greeting.described);
    if (!state::same(next, record())) {
      draft_ = std::move(next);
    }
    if (!known || silent(record().status())) {
      note("Cluster", known ? "Node reregistered" : "Node registered");
      become(pb::NODE_INITIALIZING, "It has yet to report what it runs");
    }
    heard_from();
    return runtime::receipt{};
  }

  result<runtime::receipt> change_eligibility(pb::Eligibility wanted) {
    if (record().drain() && wanted == pb::ELIGIBLE) {
      return fail(fault::invalid, "a draining node cannot be eligible: end the drain first");
    }
    if (record().scheduling_eligibility() != wanted) {
      edit().set_scheduling_eligibility(wanted);
      note("Cluster", wanted == pb::ELIGIBLE ? "Node marked as eligible for scheduling"
                                             : "Node marked as ineligible for scheduling");
    }
    return runtime::receipt{};
  }

  void change_drain(const set_drain& order) {
    const bool was_draining = record().drain();
    if (order.strategy) {
      begin_drain(*order.strategy);
    } else if (was_draining) {
      end_drain("canceled", "Node drain disabled");
    }
    if (order.strategy || was_draining) {
      auto& meta = *edit().mutable_last_drain()->mutable_meta();
      for (const auto& [name, value] : order.meta) meta[name] = value;
    }
    if (!order.strategy && order.mark_eligible) edit().set_scheduling_eligibility(pb::ELIGIBLE);
  }

  void begin_drain(const pb::DrainStrategy& asked) {
    auto& next = edit();
    if (!next.drain()) {
      next.clear_last_drain();
      next.mutable_last_drain()->set_started_at(to_nanos(now_));
    }
    note("Drain", next.drain() ? "Node drain strategy updated" : "Node drain strategy set");
    next.set_drain(true);
    next.set_scheduling_eligibility(pb::INELIGIBLE);
    next.mutable_last_drain()->set_status("draining");
    next.mutable_last_drain()->set_updated_at(to_nanos(now_));

    auto& strategy = *next.mutable_drain_strategy() = asked;
    strategy.set_started_at(next.last_drain().started_at());
    strategy.set_force_deadline(asked.deadline() > 0 ? to_nanos(later(now_, asked.deadline())) : 0);
  }

  void end_drain(const char* status, const char* event) {
    edit().set_drain(false);
    edit().clear_drain_strategy();
    edit().mutable_last_drain()->set_status(status);
    edit().mutable_last_drain()->set_updated_at(to_nanos(now_));
    note("Drain", event);
  }

  // System jobs leave last, as the others may rely on them.
  void advance_drain() {
    const auto& strategy = record().drain_strategy();
    const bool keep_system = strategy.ignore_system_jobs();
    if (!any_tenant([&](const tenant& each) { return !each.system || !keep_system; })) {
      return end_drain("complete", "Node drain complete");
    }
    const auto deadline = from_nanos(strategy.force_deadline());
    const bool forced = strategy.deadline() < 0 || (strategy.deadline() > 0 && now_ >= deadline);
    if (strategy.deadline() > 0 && !forced) out_.wake_by(deadline);
    const bool only_system = !any_tenant([](const tenant& each) { return !each.system; });
    bulletin_.eviction = forced ? pb::EVICTION_NOW : pb::EVICTION_PACED;
    if (!keep_system && (forced || only_system)) bulletin_.system_eviction = pb::EVICTION_NOW;
  }

  void tell_tenants() {
    bulletin_.status = exists() ? record().status() : pb::NODE_DOWN;
    const auto before = std::exchange(self_.told, bulletin_);
    if (before != bulletin_) {
      for (const auto& [id, each] : self_.tenants) {
        if (notice_for(each, before) != notice_for(each, bulletin_)) to_tell_.insert(id);
      }
    }
    for (const auto& id : to_tell_) {
      const auto found = self_.tenants.find(id);
      if (found == self_.tenants.end()) continue;
      out_.notices.emplace_back(id, notice_for(found->second, bulletin_));
    }
  }

  void expire() {
    const auto due = later(instant(std::chrono::seconds(record().status_updated_at())),
                           config_.node_gc_threshold.count());
    if (!record().purging() && !force_collection_ && now_ < due) return out_.wake_by(due);
    out_.change.erase(std::exchange(self_.record, nullptr));
    for (auto& caller : std::exchange(self_.purgers, {})) {
      out_.answers.push_back({std::move(caller), runtime::receipt{}});
    }
  }

  node& self_;
  const leader::settings& config_;
  instant now_;
  step out_;
  std::optional<pb::Node> draft_;
  bulletin bulletin_;
  std::set<std::string> to_tell_;  // Whether or not the bulletin changes.
  bool force_collection_ = false;
};

}  // namespace

step load(node& self, state::shared<pb::Node> record,
          const std::vector<state::allocation>& allocations, duration patience, bool restarted,
          const leader::settings& config, instant now) {
  self.record = std::move(record);
  self.silent_at = now + patience;
  turn current(self, config, now);
  for (const auto& each : allocations) {
    if (each.finished()) continue;
    current.adopt(*each.placement);
    if (restarted) current.take(notice_wanted{each.id()});
  }
  for (const auto& each : allocations) current.mark_victims(*each.placement);
  return current.finish();
}

step decide(node& self, const message& event, const leader::settings& config, instant now) {
  turn current(self, config, now);
  std::visit([&](const auto& each) { current.take(each); }, event);
  return current.finish();
}

step check_deadlines(node& self, const leader::settings& config, instant now) {
  turn current(self, config, now);
  current.check_heartbeat();
  return current.finish();
}

pb::Welcome welcome(const pb::Node& record, const leader::settings& config) {
  pb::Welcome word;
  word.set_heartbeat_interval((config.min_heartbeat_ttl / 2).count());
  word.set_draining(record.drain());
  word.set_builtin_services(config.builtin_services);
  word.set_acl_enabled(config.acl_enabled);
  word.set_ineligible(record.scheduling_eligibility() != pb::ELIGIBLE);
  if (!config.servers) return word;
  for (auto& address : config.servers()) word.add_servers(std::move(address));
  return word;
}

}  // namespace troupe::node
