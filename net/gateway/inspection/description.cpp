#include "net/gateway/inspection/description.hpp"

#include <absl/time/time.h>
#include <ranges>

namespace troupe::gateway::inspection {
namespace {

using namespace std::chrono_literals;
using runtime::actor_status;

// Above what planning a very large job takes.
constexpr duration hung_after = 5s;
// A burst that is cleared sooner than this is ordinary work.
constexpr duration crowded_after = 2s;
constexpr int failures_in_a_loop = 3;
constexpr duration loop_forgotten_after = 30s;

bool has(trouble sort, const actor_status& status, instant now) {
  switch (sort) {
    case trouble::hung:
      return !status.handling.empty() && now - status.since >= hung_after;
    case trouble::quarantined:
      return status.quarantined;
    case trouble::looping:
      return !status.quarantined && status.failures_in_a_row >= failures_in_a_loop &&
             now - status.failed_at < loop_forgotten_after;
    case trouble::crowded:
      return status.crowded_since && now - *status.crowded_since >= crowded_after;
    case trouble::none:
      break;
  }
  return false;
}

std::string span(duration length) {
  return absl::FormatDuration(absl::Seconds(std::max(length, duration::zero()) / 1s));
}

void warn(const actor_status& status, instant now, pb::Actor& into) {
  if (has(trouble::hung, status, now)) {
    into.add_warnings(fmt::format("is stuck: it has been handling one \"{}\" for {}",
                                  status.handling, span(now - status.since)));
  }
  if (has(trouble::quarantined, status, now)) {
    into.add_warnings(
        fmt::format("is quarantined after {} failures in a row, and is tried again in {}: {}",
                    status.failures_in_a_row, span(status.restart_at.value_or(now) - now),
                    status.last_failure));
  }
  if (has(trouble::looping, status, now)) {
    into.add_warnings(fmt::format("keeps restarting, after {} failures in a row: {}",
                                  status.failures_in_a_row, status.last_failure));
  }
  if (has(trouble::crowded, status, now)) {
    into.add_warnings(fmt::format("is falling behind: its mailbox has grown from {} to {} in {}",
                                  actor_status::crowd, status.mailbox,
                                  span(now - *status.crowded_since)));
  }
}

pb::Actor describe_group(const scope& actors, const address& where) {
  pb::Actor shown;
  shown.set_path(actors.path_of(where));
  std::uint64_t count = 0;
  for (int kind = 0; kind < std::ssize(actors.rosters); ++kind) {
    if (!where.is_root() && kind != where.kind) continue;
    const auto totals = actors.rosters[kind]->totals();
    count += totals.actors;
    shown.set_mailbox(shown.mailbox() + totals.mailbox);
    shown.set_restarts(shown.restarts() + totals.restarts);
    shown.set_messages(shown.messages() + totals.messages);
    shown.set_busy(shown.busy() + totals.busy.count());
  }
  shown.set_kind(where.is_root() ? actors.root.substr(0, actors.root.find('/')) : "supervisor");
  shown.set_id(where.is_root() ? actors.root.substr(actors.root.find('/') + 1)
                               : actors.kind_of(where));
  shown.set_name(where.is_root() ? actors.name_of(where) : shown.id() + 's');
  shown.set_state(count >= 100'000 ? fmt::format("{}k actors", count / 1000)
                                   : fmt::format("{} actor{}", count, count == 1 ? "" : "s"));
  shown.set_has_children(count > 0);
  return shown;
}

void add_figures(const scope& actors, const address& where, const actor_status& status,
                 pb::Actor& shown) {
  const auto ago = [&](instant then) { return std::max(actors.now - then, duration()).count(); };
  shown.set_state(std::string(state_of(status, actors.now)));
  shown.set_mailbox(status.mailbox);
  shown.set_restarts(status.restarts);
  shown.set_messages(status.messages);
  shown.set_rate(std::round(status.rate * 1e3) / 1e3);
  shown.set_busy(status.busy.count());
  shown.set_load(std::round(status.load * 1e6) / 1e6);
  shown.set_queued(status.queued.count() / std::max<std::int64_t>(status.messages, 1));
  shown.set_handling(std::string(status.handling));
  status.handling.empty() ? shown.set_idle_for(ago(status.since))
                          : shown.set_handling_for(ago(status.since));
  if (status.restart_at) {
    shown.set_wait("for its supervisor to restart it");
    shown.set_waited(ago(status.failed_at));
  } else if (const auto wait = actors.wait_of(where.kind, status)) {
    shown.set_wait(wait->text);
    shown.set_waited(ago(wait->since));
  }
  if (const auto due = status.restart_at ? status.restart_at : status.timer) {
    shown.set_timer_in((*due - actors.now).count());
  }
  shown.set_last_failure(status.last_failure);
  if (status.restarts > 0) shown.set_failed_ago(ago(status.failed_at));
  if (!status.restart_at) shown.set_uptime(ago(status.started));
  warn(status, actors.now, shown);
}

pb::Actor describe(const scope& actors, const address& where,
                   const std::optional<actor_status>& status) {
  if (!where.is_actor()) return describe_group(actors, where);
  pb::Actor shown;
  shown.set_path(actors.path_of(where));
  shown.set_kind(actors.kind_of(where));
  shown.set_id(std::string(actors.id_of(where)));
  shown.set_name(actors.name_of(where));
  shown.set_state(retired);
  if (status) add_figures(actors, where, *status, shown);
  return shown;
}

}  // namespace

trouble worst_trouble(const actor_status& status, instant now) {
  for (const auto sort :
       {trouble::hung, trouble::quarantined, trouble::looping, trouble::crowded}) {
    if (has(sort, status, now)) return sort;
  }
  return trouble::none;
}

std::string_view state_of(const actor_status& status, instant now) {
  if (has(trouble::hung, status, now)) return "hung";
  if (status.restart_at) return status.quarantined ? "quarantined" : "restarting";
  if (!status.state.empty()) return status.state;
  return status.handling.empty() ? "idle" : "busy";
}

pb::Actor describe(const scope& actors, const address& where) {
  return describe(actors, where, actors.status_of(where));
}

pb::Actor describe_fully(const scope& actors, const address& where) {
  const auto status = actors.status_of(where);
  auto shown = describe(actors, where, status);
  const auto recent = status ? status->recent : std::vector<runtime::happening>();
  for (const auto& each : recent | std::views::reverse) {
    auto& added = *shown.add_recent();
    added.set_time(to_nanos(each.at));
    added.set_message(std::string(each.message));
    added.set_times(each.times);
    added.set_became(std::string(each.became));
  }
  if (where.is_root()) return shown;
  const auto parent = describe(actors, actors.parent_of(where));
  link(shown, "parent", parent.path(), parent.kind() + ' ' + parent.name());
  if (!where.is_actor()) return shown;
  shown.set_has_children(actors.may_own(where));
  actors.relate(where, shown);
  return shown;
}

}  // namespace troupe::gateway::inspection
