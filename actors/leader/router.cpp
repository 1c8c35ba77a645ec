#include "actors/leader/router.hpp"

#include <map>

#include "actors/vault/protocol.hpp"

namespace troupe::leader {
namespace {

class sorter {
 public:
  explicit sorter(const state::job_key* writer) : writer_(writer) {}

  void add(const state::fact& fact) {
    std::visit([&](const auto& record) { add(fact, *record); }, fact.value);
  }

  void post(tree& actors, std::uint64_t index) {
    const auto post_all = [&](auto& directory, bundles& all) {
      for (auto& [key, facts] : all) directory->send(key, runtime::news{index, std::move(facts)});
    };
    // Whoever an actor may write to on hearing this must have heard it before.
    post_all(actors.placer, placer_);
    post_all(actors.allocations, allocations_);
    post_all(actors.nodes, nodes_);
    post_all(actors.jobs, jobs_);
    post_all(actors.registry, registry_);
    if (actors.vault_tokens && !ended_.empty()) {
      actors.vault_tokens->send(only, runtime::news{index, std::move(ended_)});
    }
  }

 private:
  using bundles = std::map<std::string, std::vector<state::fact>>;

  void to_job(const state::fact& fact, const state::job_key& job) {
    if (writer_ == nullptr || job != *writer_) jobs_[job::key_of(job)].push_back(fact);
  }

  void add(const state::fact& fact, const pb::Node& /*record*/) {
    placer_[only].push_back(fact);
    if (!fact.erased) registry_[only].push_back(fact);
  }
  void add(const state::fact& fact, const pb::NodePool& /*record*/) {
    placer_[only].push_back(fact);
  }
  void add(const state::fact& fact, const pb::SchedulerConfig& /*record*/) {
    placer_[only].push_back(fact);
  }

  // Only finished allocations are erased, and all have heard of that.
  void add(const state::fact& fact, const pb::Placement& record) {
    if (fact.erased) return;
    allocations_[record.id()].push_back(fact);
    nodes_[record.node_id()].push_back(fact);
    placer_[only].push_back(fact);
  }

  void add(const state::fact& fact, const pb::Observation& record) {
    if (fact.erased) return;
    to_job(fact, state::job_of(record));
    if (!state::finished(record.client_status())) return;
    ended_.push_back(fact);
    nodes_[record.node_id()].push_back(fact);
    placer_[only].push_back(fact);
  }

  void add(const state::fact& fact, const pb::JobHead& record) {
    to_job(fact, state::job_of(record));
    if (!record.parent_id().empty()) to_job(fact, {record.namespace_(), record.parent_id()});
  }

  template <class Record>
  void add(const state::fact& fact, const Record& record) {
    // Of the rest, a record that belongs to no job concerns only its writer.
    if constexpr (requires { record.job_id(); }) to_job(fact, state::job_of(record));
  }

  const state::job_key* writer_;
  bundles jobs_;
  bundles nodes_;
  bundles allocations_;
  bundles placer_;
  bundles registry_;
  std::vector<state::fact> ended_;
};

}  // namespace

void route(tree& actors, const state::change& appended, const state::job_key* writer) {
  sorter sorted(writer);
  for (const auto& fact : appended.facts()) sorted.add(fact);
  sorted.post(actors, appended.index());
}

}  // namespace troupe::leader
