#include "actors/leader/router.hpp"

#include <algorithm>

#include "actors/vault/protocol.hpp"

namespace troupe::leader {
namespace {

// The facts of one change that concern the actors of one kind.
template <class Key>
class bundles {
 public:
  void add(Key key, const state::fact& fact) { all_.emplace_back(std::move(key), &fact); }

  template <class Message>
  void post(const directory_ptr<Message>& to, std::uint64_t index) {
    std::ranges::sort(all_);
    for (auto next = all_.begin(); next != all_.end();) {
      const Key& key = next->first;
      runtime::news told{index};
      for (; next != all_.end() && next->first == key; ++next) told.facts.push_back(*next->second);
      to->send(std::string(key), std::move(told));
    }
  }

 private:
  std::vector<std::pair<Key, const state::fact*>> all_;  // The facts' addresses are in their order.
};

class sorter {
 public:
  explicit sorter(const state::job_key* writer) : writer_(writer) {}

  void add(const state::fact& fact) {
    std::visit([&](const auto& record) { add(fact, *record); }, fact.value);
  }

  void post(tree& actors, std::uint64_t index) {
    const auto post_to_only = [&](auto& directory, std::vector<state::fact>& facts) {
      if (directory && !facts.empty())
        directory->send(only, runtime::news{index, std::move(facts)});
    };
    // Whoever an actor may write to on hearing this must have heard it before.
    post_to_only(actors.placer, placer_);
    allocations_.post(actors.allocations, index);
    nodes_.post(actors.nodes, index);
    jobs_.post(actors.jobs, index);
    post_to_only(actors.registry, registry_);
    post_to_only(actors.vault_tokens, ended_);
  }

 private:
  void to_job(const state::fact& fact, const std::string& space, const std::string& id) {
    if (writer_ != nullptr && writer_->id == id && writer_->space == space) return;
    jobs_.add(job::key_of({space, id}), fact);
  }

  void add(const state::fact& fact, const pb::Node& /*record*/) {
    placer_.push_back(fact);
    if (!fact.erased) registry_.push_back(fact);
  }
  void add(const state::fact& fact, const pb::NodePool& /*record*/) { placer_.push_back(fact); }
  void add(const state::fact& fact, const pb::SchedulerConfig& /*record*/) {
    placer_.push_back(fact);
  }

  // All have heard that an allocation has finished before its job erases or rewrites it.
  void add(const state::fact& fact, const pb::Placement& record) {
    const auto seen = fact.beside<pb::Observation>();
    if (fact.erased || (seen && state::finished(seen->client_status()))) return;
    allocations_.add(record.id(), fact);
    nodes_.add(record.node_id(), fact);
    placer_.push_back(fact);
  }

  void add(const state::fact& fact, const pb::Observation& record) {
    if (fact.erased) return;
    to_job(fact, record.namespace_(), record.job_id());
    if (!state::finished(record.client_status())) return;
    ended_.push_back(fact);
    nodes_.add(record.node_id(), fact);
    placer_.push_back(fact);
  }

  void add(const state::fact& fact, const pb::JobHead& record) {
    to_job(fact, record.namespace_(), record.id());
    if (!record.parent_id().empty()) to_job(fact, record.namespace_(), record.parent_id());
  }

  template <class Record>
  void add(const state::fact& fact, const Record& record) {
    // Of the rest, a record that belongs to no job concerns only its writer.
    if constexpr (requires { record.job_id(); }) to_job(fact, record.namespace_(), record.job_id());
  }

  const state::job_key* writer_;
  bundles<std::string> jobs_;
  bundles<std::string_view> nodes_;
  bundles<std::string_view> allocations_;
  std::vector<state::fact> placer_;
  std::vector<state::fact> registry_;
  std::vector<state::fact> ended_;
};

}  // namespace

void route(tree& actors, const state::change& appended, const state::job_key* writer) {
  sorter sorted(writer);
  for (const auto& fact : appended.facts()) sorted.add(fact);
  sorted.post(actors, appended.index());
}

}  // namespace troupe::leader
