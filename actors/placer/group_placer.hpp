#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/placer/demands.hpp"
#include "actors/placer/handover.hpp"
#include "actors/placer/id_source.hpp"
#include "actors/placer/protocol.hpp"
#include "actors/placer/ranking.hpp"
#include "state/base/entropy.hpp"

namespace troupe::placer {

// What the cluster's settings say about one job.
struct policy {
  bool pack = true;  // Else the emptiest node is the best.
  bool oversubscribe_memory = false;
  bool preempt = false;
};

// What the groups of one request share.
struct sitting {
  ledger* books = nullptr;
  id_source* ids = nullptr;
  entropy* random = nullptr;
  state::job_key job;
  std::vector<claim*> granted;
  std::vector<claim*> presumed_stopping;  // Marked so for this request only.
  demand unmet;

  std::string next_id();
  void presume_stopping(claim& held);
};

// Answers the asks of one group.
class group_placer {
 public:
  group_placer(sitting& request, const pb::Job& job, const pb::TaskGroup& group,
               const shortlist& nodes, const policy& settings);

  group_answer place(const group_request& asked);

 private:
  struct choice {
    const node_account* node = nullptr;
    std::vector<claim*> taken_over;
  };

  void place_one(const ask& wanted, int number);
  void place_everywhere(const group_request& asked);
  void set_replaced(const std::string& id);
  void clear_replaced(bool granted);

  std::optional<choice> choose(const ask& wanted);
  std::optional<choice> choose_node(const node_account* node, bool may_preempt) const;
  std::optional<choice> choose_best(const std::vector<std::string>& avoided_ids);
  bool became_wide();
  void rank_all();
  void rerank(const node_account& node);
  std::optional<merit> merit_of(const node_account& node) const;
  score packing(const node_account& node) const;
  taker as_taker(bool may_preempt) const;

  void grant_on(const choice& chosen, int number, bool avoided);
  void record_scores(pb::Placement& placement, const node_account& node, bool avoided);
  void fail_on(const std::string& node_id);
  void fail_anywhere();
  std::shared_ptr<const appetite> shared_appetite();

  sitting* request_;
  const pb::Job* job_;
  const pb::TaskGroup* group_;
  const shortlist* nodes_;
  policy settings_;
  needs needs_;
  tally counts_;
  const job_account* account_;
  std::unique_ptr<ranking> ranking_;  // Made when it is first needed.
  // How many nodes of a kind the asks can use up or avoid, and one that leads only for as long as
  // an allocation on it is being replaced.
  std::size_t depth_ = 0;
  pb::PlacementMetrics metrics_;  // Used again for each grant.
  double opening_cost_ = 0;       // What a node that runs nothing loses, once the group is wide.
  bool preempting_ = false;       // Begins once free room has run out.
  claim* replaced_ = nullptr;     // By the ask in hand.
  bool replaced_was_running_ = false;
  int unplaced_anywhere_ = 0;
  std::shared_ptr<const appetite> appetite_;
  group_answer answer_;
};

}  // namespace troupe::placer
