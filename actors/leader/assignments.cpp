#include "actors/leader/assignments.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <limits>

#include "actors/node/logic.hpp"
#include "actors/runtime/supervise.hpp"
#include "state/encoded.hpp"
#include "state/store/peek.hpp"

namespace troupe::leader {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t arrivals_at_once = 32;
constexpr std::size_t changes_per_round = 1000;

// A message costs both ends far more than an assignment in it does. So after a sweep of many nodes
// the herald rests while their next messages fill up, but only for as long as changes keep coming.
constexpr std::size_t many_nodes = 8;
constexpr duration rest_per_node = 4ms;
constexpr duration longest_rest = 200ms;
constexpr int lulls_per_rest = 4;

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
  const pb::Placement* created = nullptr;  // If that was the change.
};

struct errand {
  std::shared_ptr<outlet> client;
  std::string newcomer;  // The ID of a node that is to be told everything.
  turnstile::pass admitted;
  std::vector<mention> changed;
};

struct errands {
  std::vector<errand> all;
  std::uint64_t noted_through = 0;  // No change to these nodes up to this index goes unmentioned.
};

// Writes the messages of one round, from one snapshot.
class composer {
 public:
  explicit composer(const state::snapshot& stored) : stored_(stored), index_(stored.index()) {}

  void add(const pb::Placement& placement, const pb::Observation& observed) {
    auto& assignment = *message_.mutable_assignments()->add_assignments();
    assignment.set_finished(state::finished(observed.client_status()));
    assignment.set_report_sequence(observed.report_sequence());
    state::attach(assignment, pb::Assignment::kPlacementFieldNumber,
                  state::encode_without_metrics(placement));
    if (!assignment.finished()) add_version(placement);
  }

  void add_stored(const mention& changed) {
    const state::job_key job{std::string(changed.space), std::string(changed.job)};
    if (auto placement = stored_.find<pb::Placement>(job, changed.id)) {
      const auto both = stored_.with_observation(std::move(placement));
      return add(*both.placement, both.observed());
    }
    message_.mutable_assignments()->add_collected(std::string(changed.id));
  }

  pb::ServerMessage finish() {
    message_.mutable_assignments()->set_index(index_);
    ++number_;
    return std::exchange(message_, {});
  }

 private:
  struct version {
    std::optional<std::string_view> bytes;
    int last_message = 0;
  };

  void add_version(const pb::Placement& placement) {
    const auto [found, added] = versions_.try_emplace(
        {placement.namespace_(), placement.job_id(), placement.job_revision()});
    auto& [bytes, last_message] = found->second;
    if (added)
      bytes = state::peek_version(stored_, state::job_of(placement), placement.job_revision());
    if (bytes && std::exchange(last_message, number_) != number_) {
      state::attach(*message_.mutable_assignments(), pb::Assignments::kVersionsFieldNumber, *bytes);
    }
  }

  const state::snapshot& stored_;
  std::uint64_t index_;
  boost::unordered_flat_map<std::tuple<std::string, std::string, std::uint64_t>, version> versions_;
  pb::ServerMessage message_;
  int number_ = 1;
};

void tell_everything(const errand& task, const state::snapshot& stored, composer& out,
                     const settings& config) {
  const auto record = stored.find_by_id<pb::Node>(task.newcomer);
  if (!record) return task.client->close({fault::unavailable, "the node was purged"});
  for (const auto& each : stored.allocations_on(task.newcomer)) {
    out.add(*each.placement, each.observed());
  }
  auto message = out.finish();
  *message.mutable_welcome() = node::welcome(*record, config);
  message.mutable_assignments()->set_complete(true);
  task.client->send(std::move(message));
}

// An allocation that was created after `untouched_after`, and is mentioned for nothing else, is
// stored as it was created and has had no report. So the store need not be read for it.
void tell_changes(errand& task, composer& out, std::uint64_t untouched_after) {
  auto& changed = task.changed;
  std::ranges::sort(changed, {}, &mention::id);
  for (auto next = changed.begin(); next != changed.end();) {
    const auto first = next;
    while (++next != changed.end() && next->id == first->id) {
    }
    const auto* created = next - first == 1 ? first->created : nullptr;
    if (created != nullptr && created->create_index() > untouched_after) {
      out.add(*created, pb::Observation::default_instance());
    } else {
      out.add_stored(*first);
    }
  }
  task.client->send(out.finish());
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
  bool note(const state::shared<Record>& record, const pb::Placement* created = nullptr) {
    const auto found = subscribers.find(record->node_id());
    if (found == subscribers.end() || !found->second.informed) return false;
    if (found->second.changed.empty()) behind.push_back(found->first);
    found->second.changed.emplace_back(record).created = created;
    return true;
  }

  duration rest_left(duration now) const {
    return std::min(swept_at + rest, last_change + rest / lulls_per_rest) - now;
  }

  void note_time() {
    const auto now = actors.monotonic_now();
    if (rest_left(now) <= 0s) rest = 0s;
    last_change = now;
  }

  // Newcomers never wait for a rest, as their heartbeats begin only with the welcome.
  errands take_round() {
    const std::lock_guard lock(mutex);
    auto taken = std::exchange(newcomers, {});
    for (const auto& each : taken) {
      const auto found = subscribers.find(each.newcomer);
      if (found != subscribers.end() && found->second.client == each.client) {
        found->second.informed = true;
      }
    }
    if (const auto now = actors.monotonic_now();
        unswept == 0 && !behind.empty() && rest_left(now) <= 0s) {
      unswept = behind.size();
      swept_at = last_change = now;
      rest = unswept < many_nodes
                 ? 0s
                 : std::min(rest_per_node * static_cast<int>(unswept), longest_rest);
    }
    for (std::size_t size = 0; unswept > 0 && size < changes_per_round; --unswept) {
      const auto found = subscribers.find(behind.front());
      behind.pop_front();
      if (found == subscribers.end() || found->second.changed.empty()) continue;
      size += found->second.changed.size();
      taken.push_back(
          {.client = found->second.client, .changed = std::exchange(found->second.changed, {})});
    }
    return {std::move(taken), noted_through};
  }

  // How long until there is more to do, if there is any.
  std::optional<duration> next_round() {
    const std::lock_guard lock(mutex);
    called = !behind.empty();
    if (!called) return std::nullopt;
    return unswept > 0 ? 0s : std::max<duration>(rest_left(actors.monotonic_now()), 0s);
  }

  void close_all(const error& why) {
    std::unique_lock lock(mutex);
    for (const auto& [node_id, entry] : subscribers) entry.client->close(why);
    subscribers.clear();
    behind.clear();
    unswept = 0;
    called = false;
    const auto turned_away = std::exchange(newcomers, {});
    lock.unlock();
  }

  runtime::system& actors;
  const state::store& records;
  const settings config;

  std::mutex mutex;
  boost::unordered_flat_map<std::string, subscriber, std::hash<std::string>> subscribers;
  std::vector<errand> newcomers;
  std::deque<std::string> behind;  // The nodes that have changes, by how long they have waited.
  std::size_t unswept = 0;         // How many of those the present sweep has yet to reach.
  duration swept_at{};
  duration rest{};
  duration last_change{};
  std::uint64_t noted_through = 0;
  bool called = false;  // The herald will look at `behind` without another message.
};

namespace {

class herald final : public runtime::shell<std::monostate> {
 public:
  explicit herald(std::shared_ptr<assignments::desk> from) : desk_(std::move(from)) {}

  void start(runtime::context& self) override { round(self); }
  void receive(runtime::context& self, std::monostate& /*call*/) override { round(self); }
  void timer_fired(runtime::context& self) override { round(self); }

 private:
  void round(runtime::context& self) {
    if (auto due = desk_->take_round(); !due.all.empty()) run(due);
    if (const auto delay = desk_->next_round()) self.wake_at(self.now() + *delay);
  }

  void run(errands& due) {
    const auto stored = desk_->records.read();
    const bool all_noted = stored.index() == due.noted_through;
    composer out(stored);
    for (auto& each : due.all) {
      if (each.newcomer.empty()) {
        tell_changes(each, out,
                     all_noted ? welcomed_at_ : std::numeric_limits<std::uint64_t>::max());
      } else {
        welcomed_at_ = stored.index();
        tell_everything(each, stored, out, desk_->config);
      }
    }
  }

  std::shared_ptr<assignments::desk> desk_;
  std::uint64_t welcomed_at_ = 0;  // The index of the last complete set that any node was sent.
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
    bool noted = false;
    for (const auto& change : applied) {
      desk_->noted_through = change.index();
      for (const auto& fact : change.facts()) {
        const auto* placed = std::get_if<state::shared<pb::Placement>>(&fact.value);
        const auto* seen = std::get_if<state::shared<pb::Observation>>(&fact.value);
        if (placed != nullptr) {
          noted |= desk_->note(*placed, fact.erased || fact.replaced ? nullptr : placed->get());
        }
        if (seen != nullptr && (*seen)->client_status() == pb::CLIENT_LOST)
          noted |= desk_->note(*seen);
      }
    }
    if (noted) desk_->note_time();
    if (desk_->behind.empty() || std::exchange(desk_->called, true)) return;
  }
  herald_->send(sole, {});
}

void assignments::close_all(const error& why) { desk_->close_all(why); }

void assignments::stop() { herald_->stop(); }

}  // namespace troupe::leader
