// Reconciles a group that runs once on each node.
#include <limits>

#include "actors/evaluation/reconcile.hpp"
#include "actors/evaluation/slots.hpp"

namespace troupe::evaluation {
namespace {

// A finished holder keeps its node, so that the work is not repeated, until something has changed.
bool runs_again(group_view& view, const state::allocation& holder) {
  if (view.outdated(holder) || holder.placement->replace_requested()) return true;
  if (state::runs_once(holder.placement->job_type())) return false;
  return holder.status() == pb::CLIENT_COMPLETE || view.given.retry_failed;
}

// False if the holder gives up its node.
bool retain(group_view& view, const state::allocation& holder) {
  if (view.vacate(holder)) return false;
  if (view.misfit(holder)) {
    view.out.halt(holder, reason::misfit);
    return false;
  }
  if (holder.finished() && runs_again(view, holder)) {
    view.out.halt(holder, reason::ended);
    return false;
  }
  return true;
}

void replace(group_view& view, const state::allocation& holder, batch& wanted) {
  auto& next = wanted.openings.emplace_back(
      opening{.draft = view.draft(*view.given.current),
              .ask = {.pinned_node = holder.placement->node_id(), .replaces = holder.id()},
              .predecessor = &holder,
              .fate = succession::stop,
              .why = reason::updated});
  ++view.counts.destructive;
  if (!rolls_out(view.group)) return;
  // The next node waits until this one has run for `stagger`.
  auto& watch = *next.draft.mutable_health_watch();
  watch.set_id(view.given.eval_id);
  watch.set_min_healthy_time(view.group.update().stagger());
}

}  // namespace

void reconcile_everywhere(group_view& view, const members& all) {
  std::map<std::string, slot> slots;
  for (const auto* member : all) {
    if (!slots[member->placement->node_id()].seat(*member)) view.out.halt(*member, reason::surplus);
  }

  auto& wanted = view.out.batch_for(view.given.current, view.group.name());
  wanted.everywhere = view.draft(*view.given.current);
  members stale;
  int budget =
      rolls_out(view.group) ? view.group.update().max_parallel() : std::numeric_limits<int>::max();
  for (const auto& [node_id, each] : slots) {
    const auto* holder = each.holder;
    if (holder == nullptr || !retain(view, *holder)) {
      wanted.predecessors[node_id] = holder != nullptr ? holder : each.last;
      continue;
    }
    wanted.covered_nodes.push_back(node_id);
    if (holder->status() == pb::CLIENT_UNKNOWN) continue;
    if (view.must_be_replaced(*holder)) {
      stale.push_back(holder);
      continue;
    }
    view.keep(*holder);
    const bool unproven = holder->placement->has_health_watch() && !healthy(*holder);
    if (unproven && rolls_out(view.group)) --budget;
  }

  for (const auto* holder : stale) {
    if (budget-- > 0) {
      replace(view, *holder, wanted);
    } else {
      ++view.counts.ignore;
      view.out.paced = true;
    }
  }
}

}  // namespace troupe::evaluation
