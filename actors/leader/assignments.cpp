#include "actors/leader/assignments.hpp"

#include <map>
#include <set>

#include "actors/node/logic.hpp"

namespace troupe::leader {
namespace {

using version_key = std::pair<state::job_key, std::uint64_t>;
using version_cache = std::map<version_key, state::shared<pb::JobVersion>>;

void describe(pb::Assignments& into, const std::vector<state::allocation>& allocations,
              const state::snapshot& stored, version_cache& cache) {
  into.set_index(stored.index());
  std::set<version_key> needed;
  for (const auto& each : allocations) {
    auto& assignment = *into.add_assignments();
    *assignment.mutable_placement() = *each.placement;
    assignment.mutable_placement()->clear_metrics();
    assignment.set_finished(each.finished());
    assignment.set_report_sequence(each.observed().report_sequence());
    if (!each.finished()) {
      needed.emplace(state::job_of(*each.placement), each.placement->job_revision());
    }
  }
  for (const auto& key : needed) {
    auto& version = cache[key];
    if (!version) version = stored.find<pb::JobVersion>(key.first, key.second);
    if (version) *into.add_versions() = *version;
  }
}

// What a batch of changes came to for one node, by allocation. Null is for one that was collected.
using changed_placements = std::map<std::string, state::shared<pb::Placement>>;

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

void assignments::subscribe(const std::string& node_id, const std::shared_ptr<outlet>& client,
                            const settings& config) {
  // Read under the lock, so that every change is either in this snapshot or published later.
  const std::lock_guard lock(mutex_);
  const auto stored = records_.read();
  const auto record = stored.find_by_id<pb::Node>(node_id);
  if (!record) return client->close({fault::unavailable, "the node was purged"});

  auto& entry = subscribers_[node_id];
  if (entry.client && entry.client != client) {
    entry.client->close({fault::unavailable, "the node has connected again"});
  }
  entry = {client, stored.index()};

  pb::ServerMessage message;
  version_cache cache;
  *message.mutable_welcome() = node::welcome(*record, config);
  message.mutable_assignments()->set_complete(true);
  describe(*message.mutable_assignments(), stored.allocations_on(node_id), stored, cache);
  client->send(std::move(message));
}

void assignments::unsubscribe(const std::string& node_id, const outlet& client) {
  const std::lock_guard lock(mutex_);
  const auto found = subscribers_.find(node_id);
  if (found != subscribers_.end() && found->second.client.get() == &client)
    subscribers_.erase(found);
}

void assignments::publish(std::span<const state::change> applied) {
  const std::lock_guard lock(mutex_);
  if (subscribers_.empty()) return;
  const auto stored = records_.read();

  std::map<std::string, changed_placements> by_node;
  for (const auto& change : applied) {
    const auto is_news = [&](const std::string& node_id) {
      const auto found = subscribers_.find(node_id);
      return found != subscribers_.end() && found->second.index < change.index();
    };
    for (const auto& fact : change.facts()) {
      const auto* placed = std::get_if<state::shared<pb::Placement>>(&fact.value);
      const auto* seen = std::get_if<state::shared<pb::Observation>>(&fact.value);
      if (placed != nullptr && is_news((*placed)->node_id())) {
        by_node[(*placed)->node_id()][(*placed)->id()] = fact.erased ? nullptr : *placed;
      } else if (seen != nullptr && (*seen)->client_status() == pb::CLIENT_LOST &&
                 is_news((*seen)->node_id())) {
        by_node[(*seen)->node_id()][(*seen)->id()] =
            stored.find<pb::Placement>(state::job_of(**seen), (*seen)->id());
      }
    }
  }

  version_cache cache;
  for (const auto& [node_id, changed] : by_node) {
    pb::ServerMessage message;
    std::vector<state::allocation> allocations;
    for (const auto& [id, placement] : changed) {
      if (placement) {
        allocations.push_back(stored.with_observation(placement));
      } else {
        message.mutable_assignments()->add_collected(id);
      }
    }
    describe(*message.mutable_assignments(), allocations, stored, cache);
    subscribers_.at(node_id).client->send(std::move(message));
  }
}

void assignments::close_all(const error& why) {
  const std::lock_guard lock(mutex_);
  for (const auto& [node_id, entry] : subscribers_) entry.client->close(why);
  subscribers_.clear();
}

}  // namespace troupe::leader
