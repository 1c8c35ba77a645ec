#include "actors/leader/assignments.hpp"

#include <algorithm>
#include <deque>
#include <set>
#include <unordered_map>

#include "actors/node/logic.hpp"
#include "actors/runtime/supervise.hpp"
#include "state/encoded.hpp"
#include "state/store/peek.hpp"

namespace troupe::leader {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t arrivals_at_once = 32;
constexpr std::size_t changes_per_round = 1000;

// A message costs both ends far more than an assignment in it does. So while placements keep
// coming, a long round is followed by a rest, in which each node's next message fills up.
constexpr duration long_round = 1ms;
constexpr int rest_over_round = 6;
constexpr duration longest_rest = 200ms;
constexpr duration lull = 50ms;

const std::string sole = "herald";

// Names an allocation that has changed. What is sent is what the store then holds.
struct mention {
  template <class Record>
  explicit mention(const state::shared<Record>& record)
      : kept(record), id(record->id()), space(record->namespace_()), job(record->job_id()) {}

  std::shared_ptr<const void> kept;
  std::string_view id;
  std::string_view space;
  std::string_view job;
};

struct errand {
  std::shared_ptr<outlet> client;
  std::string newcomer;  // The ID of a node that is to be told everything.
  turnstile::pass admitted;
  std::vector<mention> changed;
};

void describe(pb::Assignments& into, const std::vector<state::allocation>& allocations,
              const state::snapshot& stored) {
  into.set_index(stored.index());
  std::set<std::pair<state::job_key, std::uint64_t>> needed;
  for (const auto& each : allocations) {
    auto& assignment = *into.add_assignments();
    assignment.set_finished(each.finished());
    assignment.set_report_sequence(each.observed().report_sequence());
    if (!each.finished()) {
      needed.emplace(state::job_of(*each.placement), each.placement->job_revision());
    }
    // It has just been read from the store, and nobody else has it.
    assignment.mutable_placement()->Swap(
        std::const_pointer_cast<pb::Placement>(each.placement).get());
    state::drop_metrics(*assignment.mutable_placement());
  }
  for (const auto& [job, revision] : needed) {
    if (const auto version = state::peek_version(stored, job, revision)) {
      state::attach(into, pb::Assignments::kVersionsFieldNumber, *version);
    }
  }
}

void tell_everything(const errand& task, const state::snapshot& stored, const settings& config) {
  const auto record = stored.find_by_id<pb::Node>(task.newcomer);
  if (!record) return task.client->close({fault::unavailable, "the node was purged"});
  pb::ServerMessage message;
  *message.mutable_welcome() = node::welcome(*record, config);
  message.mutable_assignments()->set_complete(true);
  describe(*message.mutable_assignments(), stored.allocations_on(task.newcomer), stored);
  task.client->send(std::move(message));
}

void tell_changes(errand& task, const state::snapshot& stored) {
  auto& changed = task.changed;
  std::ranges::sort(changed, {}, &mention::id);
  changed.erase(std::ranges::unique(changed, {}, &mention::id).begin(), changed.end());
  pb::ServerMessage message;
  std::vector<state::allocation> allocations;
  for (const auto& each : changed) {
    const state::job_key job{std::string(each.space), std::string(each.job)};
    if (auto placement = stored.find<pb::Placement>(job, each.id)) {
      allocations.push_back(stored.with_observation(std::move(placement)));
    } else {
      message.mutable_assignments()->add_collected(std::string(each.id));
    }
  }
  describe(*message.mutable_assignments(), allocations, stored);
  task.client->send(std::move(message));
}

}  // namespace

// What there is to tell, and to whom.
struct assignments::desk {
  struct subscriber {
    std::shared_ptr<outlet> client;
    bool informed = false;  // If not, a snapshot that is yet to be taken will have every change.
    std::vector<mention> changed;
  };

  desk(runtime::system& actors, const state::store& records, settings config)
      : actors(actors), records(records), config(std::move(config)) {}

  template <class Record>
  void note(const state::shared<Record>& record) {
    const auto found = subscribers.find(record->node_id());
    if (found == subscribers.end() || !found->second.informed) return;
    if (found->second.changed.empty()) behind.push_back(found->first);
    found->second.changed.emplace_back(record);
    last_change = actors.now();
  }

  // Newcomers never wait for a rest, as their heartbeats begin only with the welcome.
  std::vector<errand> take_round(bool resting) {
    const std::lock_guard lock(mutex);
    auto taken = std::exchange(newcomers, {});
    for (const auto& each : taken) {
      const auto found = subscribers.find(each.newcomer);
      if (found != subscribers.end() && found->second.client == each.client) {
        found->second.informed = true;
      }
    }
    for (std::size_t size = 0; !resting && !behind.empty() && size < changes_per_round;) {
      const auto found = subscribers.find(behind.front());
      behind.pop_front();
      if (found == subscribers.end() || found->second.changed.empty()) continue;
      size += found->second.changed.size();
      taken.push_back(
          {.client = found->second.client, .changed = std::exchange(found->second.changed, {})});
    }
    return taken;
  }

  void close_all(const error& why) {
    std::unique_lock lock(mutex);
    for (const auto& [node_id, entry] : subscribers) entry.client->close(why);
    subscribers.clear();
    behind.clear();
    called = false;
    const auto turned_away = std::exchange(newcomers, {});
    lock.unlock();
  }

  runtime::system& actors;
  const state::store& records;
  const settings config;

  std::mutex mutex;
  std::unordered_map<std::string, subscriber> subscribers;
  std::vector<errand> newcomers;
  std::deque<std::string> behind;  // The nodes that have changes, by how long they have waited.
  instant last_change;
  bool called = false;  // The herald will look at `behind` without another message.
};

namespace {

class herald final : public runtime::shell<std::monostate> {
 public:
  explicit herald(std::shared_ptr<assignments::desk> from) : desk_(std::move(from)) {}

  void start(runtime::context& self) override { round(self); }
  void receive(runtime::context& self, std::monostate& /*call*/) override { round(self); }

  void timer_fired(runtime::context& self) override {
    rest_until_ = {};
    round(self);
  }

 private:
  void round(runtime::context& self) {
    const auto began = self.now();
    // A clock that has been set back ends the rest.
    const bool resting = began < rest_until_ && rest_until_ - began <= longest_rest;
    if (auto errands = desk_->take_round(resting); !errands.empty()) {
      const auto stored = desk_->records.read();
      for (auto& each : errands) {
        each.newcomer.empty() ? tell_changes(each, stored)
                              : tell_everything(each, stored, desk_->config);
      }
    }
    const auto now = self.now();
    const std::lock_guard lock(desk_->mutex);
    if (!resting) {
      const bool in_a_rush = now - began > long_round && began - desk_->last_change < lull;
      rest_until_ =
          now + (in_a_rush ? std::min((now - began) * rest_over_round, longest_rest) : 0s);
    }
    desk_->called = !desk_->behind.empty();
    if (desk_->called) self.wake_at(rest_until_);
  }

  std::shared_ptr<assignments::desk> desk_;
  instant rest_until_;
};

}  // namespace

void outlet::send(pb::ServerMessage message) {
  const std::lock_guard lock(mutex_);
  if (link_) link_->send(std::move(message));
}

void outlet::close(error why) {
  const std::lock_guard lock(mutex_);
  if (link_) link_->close(std::move(why));
  link_.reset();
}

void outlet::detach() {
  const std::lock_guard lock(mutex_);
  link_.reset();
}

assignments::assignments(runtime::system& actors, const state::store& records,
                         const settings& config)
    : arrivals_(std::make_shared<turnstile>(arrivals_at_once)),
      desk_(std::make_shared<desk>(actors, records, config)) {
  // What it had in hand is lost, so every client must ask afresh.
  const auto on_failure = [all = desk_](const std::string& /*key*/) {
    all->close_all({fault::unavailable, "the server lost track of this node's assignments"});
  };
  herald_ =
      runtime::supervise<std::monostate>(actors, {.kind = sole, .on_failure = on_failure},
                                         [all = desk_] { return std::make_unique<herald>(all); });
}

void assignments::subscribe(const std::string& node_id, const std::shared_ptr<outlet>& client,
                            turnstile::pass admitted) {
  {
    const std::lock_guard lock(desk_->mutex);
    auto& entry = desk_->subscribers[node_id];
    if (entry.client && entry.client != client) {
      entry.client->close({fault::unavailable, "the node has connected again"});
    }
    entry = {client};
    desk_->newcomers.push_back({client, node_id, std::move(admitted)});
  }
  herald_->send(sole, {});
}

void assignments::unsubscribe(const std::string& node_id, const outlet& client) {
  const std::lock_guard lock(desk_->mutex);
  const auto found = desk_->subscribers.find(node_id);
  if (found != desk_->subscribers.end() && found->second.client.get() == &client) {
    desk_->subscribers.erase(found);
  }
}

void assignments::publish(std::span<const state::change> applied) {
  {
    const std::lock_guard lock(desk_->mutex);
    for (const auto& change : applied) {
      for (const auto& fact : change.facts()) {
        const auto* placed = std::get_if<state::shared<pb::Placement>>(&fact.value);
        const auto* seen = std::get_if<state::shared<pb::Observation>>(&fact.value);
        if (placed != nullptr) desk_->note(*placed);
        if (seen != nullptr && (*seen)->client_status() == pb::CLIENT_LOST) desk_->note(*seen);
      }
    }
    if (desk_->behind.empty() || std::exchange(desk_->called, true)) return;
  }
  herald_->send(sole, {});
}

void assignments::close_all(const error& why) { desk_->close_all(why); }

void assignments::stop() { herald_->stop(); }

}  // namespace troupe::leader
