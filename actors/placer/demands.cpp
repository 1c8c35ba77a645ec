#include "actors/placer/demands.hpp"

#include <algorithm>
#include <utility>

#include "actors/placer/fit.hpp"
#include "actors/placer/handover.hpp"

namespace troupe::placer {
namespace {

std::string signature_of(const want& wanted) { return wanted.each ? wanted.each->signature : ""; }

bool preempts(const want& wanted) { return wanted.each && wanted.each->preempts_with; }

bool bars(const want& wanted, const node_account& node, std::uint64_t tried_at) {
  return node.changed_at < tried_at && std::ranges::binary_search(wanted.barred, node.slot);
}

}  // namespace

demands::rank demands::rank_of(const standing& waiting, std::size_t number) {
  return {-waiting.unmet.priority, waiting.arrival, number};
}

void demands::set(const state::job_key& job, demand unmet) {
  const std::uint64_t now = books_->tick();
  std::uint64_t arrival = now;
  if (const auto earlier = standing_.find(job); earlier != standing_.end()) {
    if (unmet.attempt < earlier->second.unmet.attempt) return;
    if (!earlier->second.unmet.wants.empty()) arrival = earlier->second.arrival;
    withdraw(job);
  }
  if (unmet.wants.empty() && unmet.follows.empty() && !unmet.watches_own) return;

  standing& added = standing_[job] = {job, std::move(unmet), arrival, now};
  for (std::size_t number = 0; const want& each : added.unmet.wants) {
    queues_[each.node][signature_of(each)].emplace(rank_of(added, number++), &added);
    if (preempts(each)) ++preempting_wants_;
  }
  if (!added.unmet.follows.empty()) followers_.emplace(rank_of(added, 0), &added);
}

void demands::withdraw(const state::job_key& job) {
  const auto found = standing_.find(job);
  if (found == standing_.end()) return;
  const standing& ended = found->second;
  for (std::size_t number = 0; const want& each : ended.unmet.wants) {
    auto& on_node = queues_[each.node];
    const auto waiting = on_node.try_emplace(signature_of(each)).first;
    waiting->second.erase(rank_of(ended, number++));
    if (waiting->second.empty()) on_node.erase(waiting);
    if (on_node.empty()) queues_.erase(each.node);
    if (preempts(each)) --preempting_wants_;
  }
  followers_.erase(rank_of(ended, 0));
  promised_.erase(rank_of(ended, 0));
  for (const promise& made : ended.promises) {
    auto& on_node = promises_.at(made.node);
    std::erase(on_node, &made);
    if (on_node.empty()) promises_.erase(made.node);
    to_offer_.try_emplace(made.node);
    // Those that tried in the meantime did not see this room.
    node_account* account = ended.held_others_back ? books_->find_node(made.node) : nullptr;
    if (account != nullptr) account->improved_at = books_->tick();
  }
  std::erase(woken_, job);
  standing_.erase(found);
}

void demands::keeping_promises(const state::job_key& asker, int priority,
                               const std::function<void()>& place) {
  std::vector<std::pair<node_account*, amounts>> kept;
  for (const auto& [order, waiting] : promised_) {
    if (waiting->unmet.priority <= priority) break;
    if (waiting->job == asker) continue;
    waiting->held_others_back = true;
    for (const promise& made : waiting->promises) {
      if (node_account* node = books_->find_node(made.node)) kept.emplace_back(node, made.total);
    }
  }
  for (const auto& [node, total] : kept) node->used += total;
  place();
  for (const auto& [node, total] : kept) node->used -= total;
}

void demands::node_improved(node_account& node, const std::string& evaluation) {
  if (queues_.empty()) return;
  node.improved_at = books_->tick();
  to_offer_[node.id] = evaluation;
}

void demands::claim_became_preemptible(const claim& held) {
  if (preempting_wants_ > 0) node_improved(*held.node);
}

void demands::node_changed(const pb::Node* before, const pb::Node* after) {
  const auto concerns = [&](const std::shared_ptr<const selector>& rules) {
    return (before != nullptr && rules->accepts(*before)) ||
           (after != nullptr && rules->accepts(*after));
  };
  for (const auto& [order, waiting] : followers_) {
    if (!waiting->woken && std::ranges::any_of(waiting->unmet.follows, concerns)) wake(*waiting);
  }
}

void demands::job_shrank(const state::job_key& job, const std::string& evaluation) {
  const auto found = standing_.find(job);
  if (found == standing_.end() || !found->second.unmet.watches_own) return;
  if (evaluation.empty() || found->second.unmet.evaluation != evaluation) wake(found->second);
}

void demands::wake_all() {
  queue ordered;
  for (auto& [job, waiting] : standing_) {
    if (!waiting.unmet.wants.empty()) ordered.emplace(rank_of(waiting, 0), &waiting);
  }
  for (const auto& [order, waiting] : ordered) wake(*waiting);
}

std::vector<state::job_key> demands::settle() {
  for (const auto& [id, except] : std::exchange(to_offer_, {})) {
    const node_account* node = books_->find_node(id);
    if (node != nullptr && node->record && node->record->status() == pb::NODE_READY) {
      offer(*node, except);
    }
  }
  return std::exchange(woken_, {});
}

void demands::offer(const node_account& node, const std::string& except) {
  // The front of each queue that may still be served, so that all are served in one order.
  std::map<rank, queue*> fronts;
  const auto add_queues = [&](const std::string& on) {
    const auto found = queues_.find(on);
    if (found == queues_.end()) return;
    for (auto& [signature, waiting] : found->second) {
      if (waiting.empty()) continue;
      const auto& [order, first] = *waiting.begin();
      const auto& each = first->unmet.wants[std::get<2>(order)].each;
      if (!each || (has_room(node, *each, {}) && each->rules->accepts(*node.record))) {
        fronts.emplace(order, &waiting);
      }
    }
  };
  if (state::takes_work(*node.record)) add_queues("");
  add_queues(node.id);

  while (!fronts.empty()) {
    const auto [order, line] = *fronts.begin();
    fronts.erase(fronts.begin());
    standing& waiting = *line->at(order);
    want& wanted = waiting.unmet.wants[std::get<2>(order)];
    const bool worth_trying = waiting.tried_at < node.improved_at &&
                              !bars(wanted, node, waiting.tried_at) &&
                              (except.empty() || waiting.unmet.evaluation != except);
    if (worth_trying && !serve(node, waiting, wanted)) continue;
    if (wanted.count == 0) line->erase(order);
    if (const auto next = line->upper_bound(order); next != line->end()) {
      fronts.emplace(next->first, line);
    }
  }
}

bool demands::has_room(const node_account& node, const appetite& each, const amounts& more) const {
  amounts withheld = more;
  if (const auto found = promises_.find(node.id); found != promises_.end()) {
    for (const promise* made : found->second) {
      if (made->each->room.shares_static_port(each.room)) return false;
      withheld += made->total;
    }
  }
  std::vector<claim*> victims;
  if (each.preempts_with) victims = takeable(node, {.preempts_with = each.preempts_with});
  return fit(node, each.room, {.taken_over = victims, .withheld = withheld});
}

// Promises the want all that it can use of the node. Returns false if that is nothing.
bool demands::serve(const node_account& node, standing& waiting, want& wanted) {
  if (!wanted.each) {
    wanted.count = 0;
    wake(waiting);
    return true;
  }
  const needs& room = wanted.each->room;
  const int most = room.shares_static_port(room) ? 1 : wanted.count;
  amounts total;
  int served = 0;
  for (; served < most && has_room(node, *wanted.each, total); ++served) {
    total += room.peak(node.cpu_per_core);
  }
  if (served == 0) return false;
  wanted.count -= served;
  waiting.promises.push_back({node.id, wanted.each, total});
  promises_[node.id].push_back(&waiting.promises.back());
  promised_.emplace(rank_of(waiting, 0), &waiting);
  wake(waiting);
  return true;
}

void demands::wake(standing& waiting) {
  if (!std::exchange(waiting.woken, true)) woken_.push_back(waiting.job);
}

}  // namespace troupe::placer
