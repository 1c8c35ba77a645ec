#include "actors/placer/logic.hpp"

#include <map>
#include <stdexcept>
#include <unordered_map>

#include "actors/placer/demands.hpp"
#include "actors/placer/group_placer.hpp"
#include "actors/placer/ledger.hpp"
#include "actors/placer/shortlist.hpp"
#include "actors/placer/survey.hpp"
#include "state/base/overloaded.hpp"

namespace troupe::placer {
namespace {

bool may_preempt(const pb::SchedulerConfig* config, const std::string& type) {
  if (config == nullptr) return type == "system";
  const pb::PreemptionConfig& allowed = config->preemption_config();
  if (type == "system") return allowed.system_scheduler_enabled();
  if (type == "sysbatch") return allowed.sysbatch_scheduler_enabled();
  return type == "batch" ? allowed.batch_scheduler_enabled() : allowed.service_scheduler_enabled();
}

bool bears_on_placement(const pb::Node* before, const pb::Node* after) {
  if (before == nullptr || after == nullptr) return before != after;
  return before->generation() != after->generation() || before->status() != after->status() ||
         before->scheduling_eligibility() != after->scheduling_eligibility() ||
         before->create_index() != after->create_index();
}

}  // namespace

struct placer::books {
  explicit books(std::uint64_t current) : epoch(current) {}

  void learn(const runtime::news& heard) {
    for (const state::fact& each : heard.facts) {
      std::visit(overloaded{
                     [&](const state::shared<pb::Node>& node) { learn(node, each.erased); },
                     [&](const state::shared<pb::Placement>& placement) {
                       each.erased ? end(placement->id()) : learn(*placement, heard.index == 0);
                     },
                     [&](const state::shared<pb::Observation>& seen) {
                       if (state::finished(seen->client_status())) end(seen->id());
                     },
                     [&](const state::shared<pb::NodePool>& pool) {
                       pools[pool->name()] = pool->scheduler_configuration();
                       if (each.erased) pools.erase(pool->name());
                     },
                     [&](const state::shared<pb::SchedulerConfig>& chosen) { learn(chosen); },
                     [](const auto& /*other*/) {},
                 },
                 each.value);
    }
    heard_through = std::max(heard_through, heard.index);
  }

  void learn(const state::shared<pb::Node>& node, bool erased) {
    node_account* account = held.find_node(node->id());
    const state::shared<pb::Node> before = account != nullptr ? account->record : nullptr;
    const state::shared<pb::Node> after = erased ? nullptr : node;
    if (!bears_on_placement(before.get(), after.get())) {
      if (account != nullptr) account->record = after;
      return;
    }
    held.set_node(node->id(), after);
    waiting.node_changed(before.get(), after.get());
    account = held.find_node(node->id());
    if (account == nullptr) return;
    waiting.node_improved(*account);
    for (const claim* each : account->claims) waiting.job_shrank(each->job->key);
  }

  void learn(const pb::Placement& placement, bool loading) {
    claim* known = held.find_claim(placement.id());
    if (known == nullptr) {
      // Unless it is new, it has finished: remembering which have would take unbounded memory.
      const bool fresh = placement.create_index() == placement.modify_index() &&
                         placement.create_index() > heard_through;
      if (!loading && !fresh) return;
      known = &held.add(placement, state::job_of(placement));
    }
    if (!known->committed || placement.priority() < known->priority) {
      waiting.claim_became_preemptible(*known);
    }
    known->committed = true;
    known->priority = placement.priority();
    if (!known->stopping && placement.desired_status() != pb::DESIRED_RUN) {
      known->stopping = true;
      waiting.job_shrank(known->job->key);
    }
  }

  void learn(const state::shared<pb::SchedulerConfig>& chosen) {
    for (const std::string type : {"service", "batch", "system", "sysbatch"}) {
      if (may_preempt(chosen.get(), type) && !may_preempt(config.get(), type)) waiting.wake_all();
    }
    config = chosen;
  }

  void end(const std::string& id) {
    if (claim* known = held.find_claim(id)) end(*known, "");
  }

  void end(claim& ended, const std::string& evaluation) {
    waiting.node_improved(*ended.node, evaluation);
    if (!ended.stopping) waiting.job_shrank(ended.job->key, evaluation);
    held.remove(ended);
  }

  void release_hold(const std::string& evaluation) {
    const auto hold = holds.extract(evaluation);
    if (hold.empty()) return;
    for (const std::string& id : hold.mapped()) {
      claim* granted = held.find_claim(id);
      if (granted != nullptr && !granted->committed) end(*granted, evaluation);
    }
  }

  policy policy_for(const pb::Job& job) const {
    const pb::SchedulerConfig& cluster = config ? *config : pb::SchedulerConfig::default_instance();
    policy chosen{.pack = cluster.scheduler_algorithm() != "spread",
                  .oversubscribe_memory = cluster.memory_oversubscription_enabled(),
                  .preempt = may_preempt(config.get(), job.type())};
    const auto found = pools.find(job.node_pool());
    if (found == pools.end()) return chosen;
    const pb::PoolSchedulerConfig& pool = found->second;
    if (!pool.scheduler_algorithm().empty()) chosen.pack = pool.scheduler_algorithm() != "spread";
    if (pool.has_memory_oversubscription_enabled()) {
      chosen.oversubscribe_memory = pool.memory_oversubscription_enabled();
    }
    return chosen;
  }

  group_answer place(const group_request& asked, sitting& shared, bool follow_nodes) {
    const pb::Job& job = asked.version->job();
    const pb::TaskGroup* group = state::find_group(job, asked.group);
    if (group == nullptr) throw std::invalid_argument("the job has no group " + asked.group);
    shortlist& nodes = shortlists.get(job, *group);
    nodes.refresh(held);
    if (follow_nodes) shared.unmet.follows.push_back(nodes.rules());
    return group_placer(shared, job, *group, nodes, policy_for(job)).place(asked);
  }

  answer place(const request& asked, entropy& random) {
    release_hold(asked.evaluation);
    sitting shared{.books = &held,
                   .ids = &ids,
                   .random = &random,
                   .job = asked.job,
                   .unmet = {.evaluation = asked.evaluation, .attempt = asked.attempt}};
    for (const std::string& id : asked.stopping) {
      if (claim* known = held.find_claim(id)) shared.presume_stopping(*known);
    }
    for (const group_request& group : asked.groups) {
      shared.unmet.priority = std::max(shared.unmet.priority, group.version->job().priority());
    }
    answer given{.epoch = epoch};
    const auto place_groups = [&] {
      for (const group_request& group : asked.groups) {
        given.groups.push_back(place(group, shared, asked.follow_nodes));
      }
    };
    if (asked.dry_run) {
      place_groups();
    } else {
      waiting.keeping_promises(asked.job, shared.unmet.priority, place_groups);
    }
    for (claim* each : shared.presumed_stopping) each->stopping = false;

    if (asked.dry_run) {
      for (claim* each : shared.granted) held.remove(*each);
      return given;
    }
    for (const claim* each : shared.granted) holds[asked.evaluation].push_back(each->id);
    waiting.set(asked.job, std::move(shared.unmet));
    return given;
  }

  std::uint64_t epoch;
  ledger held;
  demands waiting{held};
  shortlist_cache shortlists;
  id_source ids;
  std::unordered_map<std::string, std::vector<std::string>> holds;  // Grants, by evaluation.
  state::shared<pb::SchedulerConfig> config;
  std::map<std::string, pb::PoolSchedulerConfig> pools;
  std::uint64_t heard_through = 0;
};

placer::placer(std::uint64_t epoch) : books_(std::make_unique<books>(epoch)) {}

placer::~placer() = default;

step placer::decide(const message& event, entropy& random) {
  step next;
  std::visit(overloaded{
                 [&](const runtime::news& heard) { books_->learn(heard); },
                 [&](const request& asked) {
                   next.to_evaluations.emplace_back(asked.evaluation, books_->place(asked, random));
                 },
                 [&](const survey& asked) {
                   next.to_evaluations.emplace_back(
                       asked.evaluation, find_misfits(asked, books_->held, books_->shortlists));
                 },
                 [&](const release& ended) { books_->release_hold(ended.evaluation); },
                 [&](const withdraw& ended) { books_->waiting.withdraw(ended.job); },
             },
             event);
  next.woken = books_->waiting.settle();
  return next;
}

}  // namespace troupe::placer
