#include "actors/placer/group_placer.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <utility>

#include "actors/placer/diagnosis.hpp"
#include "actors/placer/fit.hpp"
#include "state/encoded.hpp"

namespace troupe::placer {

std::string sitting::next_id() { return ids->next(granted.size(), books->claim_count(), *random); }

void sitting::presume_stopping(claim& held) {
  if (!std::exchange(held.stopping, true)) presumed_stopping.push_back(&held);
}

group_placer::group_placer(sitting& request, const pb::Job& job, const pb::TaskGroup& group,
                           const shortlist& nodes, const policy& settings)
    : request_(&request),
      job_(&job),
      group_(&group),
      nodes_(&nodes),
      settings_(settings),
      needs_(group, settings.oversubscribe_memory),
      counts_(nodes, *request.books, request.job, group),
      account_(request.books->find_job(request.job)) {}

group_answer group_placer::place(const group_request& asked) {
  answer_.grants.reserve(asked.asks.size());
  for (const ask& each : asked.asks) {
    depth_ = std::max(depth_, asked.asks.size() + each.avoided_nodes.size() + 1);
  }
  for (int number = 0; const ask& each : asked.asks) place_one(each, number++);
  if (asked.everywhere) place_everywhere(asked);

  if (unplaced_anywhere_ > 0) {
    want anywhere{.each = shared_appetite(), .count = unplaced_anywhere_};
    for (const node_account* node : nodes_->open()) {
      if (counts_.bars(*node)) anywhere.barred.push_back(node->slot);
    }
    request_->unmet.wants.push_back(std::move(anywhere));
  }
  if (answer_.unplaced > 0) {
    const selector& rules = *nodes_->rules();
    request_->unmet.watches_own |=
        !rules.distinct_hosts().empty() || !rules.distinct_properties().empty();
    answer_.failure.set_nodes_in_pool(nodes_->totals().nodes_in_pool());
    answer_.failure.set_coalesced_failures(answer_.unplaced - 1);
  }
  return std::move(answer_);
}

void group_placer::place_one(const ask& wanted, int number) {
  set_replaced(wanted.replaces);
  const auto chosen = choose(wanted);
  if (chosen) {
    grant_on(*chosen, number, std::ranges::count(wanted.avoided_nodes, chosen->node->id) != 0);
  } else if (wanted.pinned_node.empty()) {
    fail_anywhere();
  } else {
    fail_on(wanted.pinned_node);
  }
  clear_replaced(chosen.has_value());
}

void group_placer::place_everywhere(const group_request& asked) {
  std::vector<bool> covered(request_->books->nodes().size());
  const auto cover = [&](const std::string& id) {
    if (const node_account* node = request_->books->find_node(id)) covered[node->slot] = true;
  };
  for (const std::string& id : asked.covered_nodes) cover(id);
  for (const ask& each : asked.asks) cover(each.pinned_node);

  for (const node_account* node : nodes_->open()) {
    if (covered[node->slot]) continue;
    if (counts_.bars(*node)) {
      request_->unmet.watches_own = true;
    } else if (const auto chosen = choose_node(node, settings_.preempt)) {
      grant_on(*chosen, -1, false);
    } else {
      fail_on(node->id);
    }
  }
}

void group_placer::set_replaced(const std::string& id) {
  claim* held = id.empty() ? nullptr : request_->books->find_claim(id);
  if (held == nullptr || held->job != account_) return;
  replaced_ = held;
  replaced_was_running_ = !held->stopping;
  counts_.count(*held, -1);
  request_->presume_stopping(*held);
  counts_.count(*held, 1);
  rerank(*held->node);
}

void group_placer::clear_replaced(bool granted) {
  claim* held = std::exchange(replaced_, nullptr);
  if (held == nullptr) return;
  if (!granted) {
    counts_.count(*held, -1);
    held->stopping = !replaced_was_running_;
    counts_.count(*held, 1);
    request_->unmet.wants.push_back({.node = held->node->id});
  }
  rerank(*held->node);
}

std::optional<group_placer::choice> group_placer::choose(const ask& wanted) {
  if (!wanted.pinned_node.empty()) {
    return choose_node(request_->books->find_node(wanted.pinned_node), settings_.preempt);
  }
  if (!wanted.preferred_node.empty()) {
    const node_account* node = request_->books->find_node(wanted.preferred_node);
    auto chosen = choose_node(node, false);
    if (chosen && state::takes_work(*node->record)) return chosen;
  }
  if (became_wide() || !ranking_) rank_all();
  auto chosen = choose_best(wanted.avoided_nodes);
  if (chosen || !settings_.preempt || std::exchange(preempting_, true)) return chosen;
  rank_all();
  return choose_best(wanted.avoided_nodes);
}

std::optional<group_placer::choice> group_placer::choose_node(const node_account* node,
                                                              bool may_preempt) const {
  if (node == nullptr || !nodes_->of(*node).suits() || node->record->status() != pb::NODE_READY ||
      counts_.bars(*node)) {
    return std::nullopt;
  }
  auto taken = make_room(*node, needs_, as_taker(may_preempt));
  if (!taken) return std::nullopt;
  return choice{node, std::move(*taken)};
}

std::optional<group_placer::choice> group_placer::choose_best(
    const std::vector<std::string>& avoided_ids) {
  std::vector<const node_account*> avoided;
  avoided.reserve(avoided_ids.size());
  for (const std::string& id : avoided_ids) avoided.push_back(request_->books->find_node(id));
  const node_account* node = ranking_->best(avoided);
  return choose_node(node, preempting_);
}

// A group that takes a node for each allocation leaves that many partly filled, which wastes much
// of a small cluster. So once it is wide, it would rather share its nodes evenly than open another.
bool group_placer::became_wide() {
  constexpr int narrowest = 30;
  constexpr int part_of_cluster = 8;
  const int width = std::max(narrowest, static_cast<int>(nodes_->open().size()) / part_of_cluster);
  const int count = group_->count();
  if (opening_cost_ > 0 || !settings_.pack || count <= width || counts_.hosts_in_use() < width) {
    return false;
  }
  // A little more than the anti-affinity of a node that is brought up to its share.
  opening_cost_ = (std::ceil(static_cast<double>(count) / width) + 0.5) / count;
  return true;
}

void group_placer::rank_all() {
  ranking_ = std::make_unique<ranking>(*nodes_, *request_->books, counts_, depth_);
  constexpr std::size_t lookahead = 24;
  const auto& open = nodes_->open();
  for (std::size_t at = 0; at < open.size(); ++at) {
    if (at + lookahead < open.size()) __builtin_prefetch(open[at + lookahead]);
    const node_account& node = *open[at];
    // Two cheap tests dispose of nearly every node of a large cluster.
    const bool short_of_room = !covers(node.capacity - node.used, needs_.peak(node.cpu_per_core));
    if (short_of_room && !preempting_ && !counts_.has_stopping_on(node)) continue;
    const shortlist::verdict& judged = nodes_->of(node);
    const merit at_best{.preference = judged.affinity.value(), .packing = packing(node).value()};
    if (!ranking_->would_keep(node, judged.kind, at_best)) continue;
    if (const auto worth = merit_of(node)) ranking_->enter(node, *worth);
  }
}

void group_placer::rerank(const node_account& node) {
  if (ranking_ && nodes_->of(node).suits() && state::takes_work(*node.record)) {
    ranking_->set(node, merit_of(node));
  }
}

std::optional<merit> group_placer::merit_of(const node_account& node) const {
  if (counts_.host_is_taken(node)) return std::nullopt;
  merit worth;
  if (!fit(node, needs_)) {
    if (!preempting_ && !counts_.has_stopping_on(node)) return std::nullopt;
    const auto taken = make_room(node, needs_, as_taker(preempting_));
    if (!taken) return std::nullopt;
    for (const claim* each : *taken) {
      worth.waits |= each != replaced_;
      if (each->stopping) continue;
      worth.victim_priority = std::max(worth.victim_priority, each->priority);
      ++worth.victims;
    }
  }
  worth.preference = nodes_->of(node).affinity.value() + counts_.anti_affinity(node).value();
  if (node.used.cpu == 0 && node.used.memory == 0) worth.preference -= opening_cost_;
  worth.siblings = counts_.siblings_on(node);
  worth.packing = packing(node).value();
  return worth;
}

// Packing goes by how full a node already is. Counting the new allocation too would open all the
// small nodes first, and leave the half-filled ones at the end all large.
score group_placer::packing(const node_account& node) const {
  if (settings_.pack && node.used.cpu == 0 && node.used.memory == 0) return {};
  const amounts used = settings_.pack ? node.used : node.used + needs_.peak(node.cpu_per_core);
  const auto share = [](std::int64_t part, std::int64_t whole) {
    return score::ratio(static_cast<double>(part), static_cast<double>(whole)).value();
  };
  const double full =
      (share(used.cpu, node.capacity.cpu) + share(used.memory, node.capacity.memory)) / 2;
  return score(settings_.pack ? full : 1 - full);
}

taker group_placer::as_taker(bool may_preempt) const {
  return {account_, may_preempt ? std::optional(job_->priority()) : std::nullopt, replaced_};
}

void group_placer::grant_on(const choice& chosen, int number, bool avoided) {
  const node_account& node = *chosen.node;
  grant& made = answer_.grants.emplace_back();
  made.ask = number;
  made.node_generation = node.record->generation();
  pb::Placement& placement = made.placement;
  placement.set_id(request_->next_id());
  placement.set_task_group(group_->name());
  placement.set_priority(job_->priority());
  placement.set_node_id(node.id);
  placement.set_node_name(node.record->name());
  fit(node, needs_,
      {.taken_over = chosen.taken_over,
       .granted = placement.mutable_resources(),
       .random = request_->random});
  record_scores(placement, node, avoided);
  for (const claim* each : chosen.taken_over) {
    placement.add_waits_for(each->id);
    if (each->stopping) continue;
    pb::Preemption& victim = *placement.add_preempts();
    victim.set_allocation_id(each->id);
    victim.set_namespace_(each->job->key.space);
    victim.set_job_id(each->job->key.id);
  }

  claim& held = request_->books->add(placement, request_->job);
  request_->granted.push_back(&held);
  account_ = held.job;
  counts_.count(held, 1);
  rerank(node);
}

// Only the chosen node's scores are kept, as every allocation stores them.
void group_placer::record_scores(pb::Placement& placement, const node_account& node, bool avoided) {
  metrics_ = nodes_->totals();
  pb::NodeScore& scored = *metrics_.add_score_meta_data();
  scored.set_node_id(node.id);
  double total = 0;
  const auto add = [&](const char* name, score part) {
    (*scored.mutable_scores())[name] = part.value();
    total += part.value();
  };
  const selector& rules = *nodes_->rules();
  add("binpack", packing(node));
  if (counts_.siblings_on(node) > 0) add("job-anti-affinity", counts_.anti_affinity(node));
  if (rules.has_affinities()) add("node-affinity", nodes_->of(node).affinity);
  if (!rules.spreads().empty()) add("allocation-spread", counts_.spread(nodes_->of(node).kind));
  if (avoided) add("node-reschedule-penalty", score(-1));
  scored.set_norm_score(score::ratio(total, scored.scores_size()).value());
  state::attach_metrics(placement, metrics_);
}

void group_placer::fail_on(const std::string& node_id) {
  ++answer_.unplaced;
  request_->unmet.wants.push_back({.each = shared_appetite(), .node = node_id});
  const node_account* node = request_->books->find_node(node_id);
  if (node != nullptr && node->record) {
    diagnose(answer_.failure, *node, *nodes_, counts_, needs_);
  } else {
    ++(*answer_.failure.mutable_constraint_filtered())["node is gone"];
  }
}

void group_placer::fail_anywhere() {
  ++answer_.unplaced;
  if (unplaced_anywhere_++ > 0) return;
  for (const std::string& name : job_->datacenters()) {
    if (name.find('*') == std::string::npos)
      (*answer_.failure.mutable_nodes_available())[name] += 0;
  }
  for (const node_account& node : request_->books->nodes()) {
    if (nodes_->of(node).in_scope && state::takes_work(*node.record)) {
      diagnose(answer_.failure, node, *nodes_, counts_, needs_);
    }
  }
}

std::shared_ptr<const appetite> group_placer::shared_appetite() {
  if (!appetite_) {
    const auto priority = as_taker(settings_.preempt).preempts_with;
    appetite_ = std::make_shared<appetite>(appetite{
        nodes_->rules(), needs_, priority,
        fmt::format("{}\n{}\n{}", priority.value_or(0), needs_.signature(), nodes_->signature())});
  }
  return appetite_;
}

}  // namespace troupe::placer
