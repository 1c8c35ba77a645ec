#include "actors/evaluation/policies.hpp"

#include <algorithm>
#include <limits>

#include "state/encoded.hpp"

namespace troupe::evaluation {
namespace {

constexpr int least_history = 5;

std::int64_t next_delay(const pb::ReschedulePolicy& policy, const state::allocation& failed) {
  const auto& history = failed.placement->reschedules();
  if (history.empty() || policy.delay_function() == "constant") return policy.delay();

  const auto& last = history[history.size() - 1];
  const auto ceiling =
      policy.max_delay() > 0 ? policy.max_delay() : std::numeric_limits<std::int64_t>::max();
  // One that ran for longer than the longest delay has earned a fresh start.
  if (failed.observed().finished_at() - last.reschedule_time() > ceiling) return policy.delay();

  auto growth = last.delay();
  if (policy.delay_function() == "fibonacci") {
    const auto before = history.size() < 2 ? 0 : history[history.size() - 2].delay();
    growth = before > last.delay() ? 0 : before;
  }
  const auto grown = growth > ceiling - last.delay() ? ceiling : last.delay() + growth;
  return std::max(grown, policy.delay());
}

double score_of(const state::allocation& each) {
  const auto metrics = state::metrics_of(*each.placement);
  for (const auto& scored : metrics.score_meta_data()) {
    if (scored.node_id() == each.placement->node_id()) return scored.norm_score();
  }
  return 0;
}

}  // namespace

std::optional<duration> reschedule_delay(const pb::ReschedulePolicy& policy,
                                         const state::allocation& failed) {
  if (!policy.unlimited()) {
    const auto recent =
        std::ranges::count_if(failed.placement->reschedules(), [&](const auto& one) {
          return failed.observed().finished_at() - one.reschedule_time() < policy.interval();
        });
    if (recent >= policy.attempts()) return std::nullopt;
  }
  return duration(next_delay(policy, failed));
}

void note_reschedule(const pb::ReschedulePolicy& policy, const state::allocation& failed,
                     pb::Placement& successor, instant now) {
  auto& history = *successor.mutable_reschedules() = failed.placement->reschedules();
  auto& event = *history.Add();
  event.set_reschedule_time(to_nanos(now));
  event.set_prev_alloc_id(failed.id());
  event.set_prev_node_id(failed.placement->node_id());
  event.set_delay(next_delay(policy, failed));
  const int excess = history.size() - std::max(least_history, policy.attempts());
  if (excess > 0) history.DeleteSubrange(0, excess);
}

std::int64_t lost_after(const pb::TaskGroup& group) {
  const auto& rules = group.disconnect();
  const bool replace = rules.has_replace() ? rules.replace() : !group.prevent_reschedule_on_lost();
  return replace ? std::max(rules.lost_after(), group.max_client_disconnect()) : -1;
}

std::int64_t stop_on_client_after(const pb::TaskGroup& group) {
  return std::max(group.disconnect().stop_on_client_after(), group.stop_after_client_disconnect());
}

bool keeps_original(const pb::TaskGroup& group, const state::allocation& original,
                    const state::allocation& replacement) {
  if (replacement.status() == pb::CLIENT_COMPLETE) return false;  // The work has been done.
  if (replacement.finished() || replacement.status() == pb::CLIENT_UNKNOWN) return true;
  if (replacement.placement->job_revision() > original.placement->job_revision()) return false;
  const auto& rule = group.disconnect().reconcile();
  if (rule == "keep_replacement") return false;
  if (rule == "keep_original" || rule == "longest_running") return true;
  return score_of(original) >= score_of(replacement);
}

}  // namespace troupe::evaluation
