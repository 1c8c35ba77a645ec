// What an unfinished allocation waits for, on the server and on its node.
#include <algorithm>

#include "actors/why/inquiry.hpp"
#include "spec/text/duration.hpp"

namespace troupe::why {
namespace {

constexpr std::size_t most_nodes_asked = 12;

bool has_pending_task(const state::allocation& member) {
  return std::ranges::any_of(member.observed().task_states(), [](const auto& task) {
    return task.second.state() == pb::TASK_PENDING && task.second.restarts() > 0;
  });
}

bool awaits_health(const state::allocation& member) {
  return member.placement->has_health_watch() && member.verdict() == nullptr;
}

bool is_unhealthy(const state::allocation& member) {
  return member.verdict() != nullptr && !is_healthy(member);
}

bool is_outdated(const dossier& file, const state::allocation& member) {
  return member.placement->job_revision() != file.head->revision();
}

pb::Reason about(const state::allocation& member, saying said) {
  said.text = fmt::format("allocation {} {}", short_id(member.id()), said.text);
  return say("allocation", member.id(), std::move(said));
}

pb::Reason explain_node_wait(const state::allocation& member, const pb::NodeWaits::Wait& wait) {
  const auto who = wait.task().empty() ? "" : fmt::format("for task {:?}, ", wait.task());
  return say(wait.task().empty() ? "allocation" : "task",
             wait.task().empty() ? member.id() : wait.task(),
             {.wait = "node",
              .text = who + wait.reason(),
              .since = wait.since(),
              .deadline = wait.until(),
              .remedy = wait.remedy()});
}

bool lacks_a_main_task(const state::snapshot& records, const state::allocation& member) {
  const auto& placement = *member.placement;
  const auto version =
      records.find<pb::JobVersion>(state::job_of(placement), placement.job_revision());
  const auto* group = version ? state::find_group(version->job(), placement.task_group()) : nullptr;
  const auto& states = member.observed().task_states();
  return group != nullptr && std::ranges::any_of(group->tasks(), [&](const pb::Task& task) {
           const auto found = states.find(task.name());
           return task.lifecycle().hook().empty() &&
                  (found == states.end() || found->second.state() == pb::TASK_PENDING);
         });
}

void put_last(pb::NodeWaits& said, std::string_view opening) {
  std::stable_partition(
      said.mutable_waits()->pointer_begin(), said.mutable_waits()->pointer_end(),
      [&](const pb::NodeWaits::Wait* one) { return !one->reason().starts_with(opening); });
}

// What is not the root comes last: a task that only waits for its siblings, and a check that fails
// while a main task is not running.
void add_node_waits(const inquiry& asking, pb::Reason& reason, const state::allocation& member,
                    pb::NodeWaits said) {
  put_last(said, "task \"");
  if (lacks_a_main_task(asking.records, member)) put_last(said, "check \"");
  std::set<std::string> whole;
  for (const auto& wait : said.waits()) {
    if (wait.task().empty()) whole.insert(wait.reason());
    if (!wait.task().empty() && whole.contains(wait.reason())) continue;
    auto cause = explain_node_wait(member, wait);
    const auto task = member.observed().task_states().find(wait.task());
    if (task != member.observed().task_states().end() && task->second.state() == pb::TASK_PENDING &&
        task->second.restarts() > 0) {
      add_cause(cause, explain_setback(member, wait.task(), task->second));
    }
    add_cause(reason, std::move(cause));
  }
}

// True if it found a cause.
bool ask_node(inquiry& asking, pb::Reason& reason, const state::allocation& member) {
  const auto& placement = *member.placement;
  const auto node = asking.records.find_by_id<pb::Node>(placement.node_id());
  if (node && node->status() != pb::NODE_READY && node->status() != pb::NODE_INITIALIZING) {
    add_cause(
        reason,
        asking.asker.sees_nodes
            ? explain_absence(*node)
            : say("node", node->id(),
                  {.wait = "silent-node",
                   .text = fmt::format("its node {:?} does not answer", placement.node_name())}));
    return true;
  }
  const auto said = asking.heard.waits.find(member.id());
  if (said == asking.heard.waits.end()) {
    if (asking.open.allocations.size() < most_nodes_asked)
      asking.open.allocations.insert(member.id());
    return false;
  }
  if (said->second) {
    add_node_waits(asking, reason, member, *said->second);
    return !said->second->waits().empty();
  }
  const bool is_new = said->second.error().kind == fault::not_found;
  add_cause(reason,
            say("node", placement.node_id(),
                {.wait = is_new ? "delivery" : "silent-node",
                 .text = fmt::format("its node {:?} {}", placement.node_name(),
                                     is_new ? "has not received it yet" : "does not answer"),
                 .ends = is_new ? "" : "the node answers, or is marked down for missing heartbeats",
                 .remedy = is_new ? "" : "See whether its agent runs and can reach the servers."}));
  return true;
}

pb::Reason explain_start(inquiry& asking, const state::allocation& member) {
  const auto text =
      fmt::format("{}{}", is_unhealthy(member) ? "was judged unhealthy and " : "",
                  has_pending_task(member) ? "waits for a task to restart" : "has not started");
  auto reason =
      about(member, {.wait = "start", .text = text, .since = member.placement->create_time()});
  for (const auto& id : member.placement->waits_for()) {
    const auto before = asking.records.find_by_id<pb::Placement>(id);
    if (!before) continue;
    // One that is still wanted has not been told yet, and would be explained as running.
    if (const auto other = asking.records.with_observation(before);
        !other.finished() && !other.wanted()) {
      reason.set_wait("predecessor");
      reason.set_text(fmt::format("allocation {} waits for the place of {}", short_id(member.id()),
                                  short_id(id)));
      add_cause(reason, explain_alone(asking, other));
      return reason;
    }
  }
  ask_node(asking, reason, member);
  return reason;
}

pb::Reason explain_health(inquiry& asking, const state::allocation& member) {
  const auto& watch = member.placement->health_watch();
  auto reason = about(member, {.wait = "health",
                               .text = "is not healthy yet",
                               .since = member.placement->modify_time(),
                               .deadline = watch.deadline(),
                               .ends = "it is healthy, or counts as unhealthy at its deadline"});
  if (watch.manual()) {
    add_cause(reason,
              say("", "",
                  {.wait = "manual-health",
                   .text = "its health_check is \"manual\"",
                   .remedy = fmt::format("Give a verdict to /v1/deployment/allocation-health/{}.",
                                         member.placement->deployment_id())}));
  } else if (!ask_node(asking, reason, member)) {
    const auto needed = spec::format_duration(duration(watch.min_healthy_time()));
    add_cause(reason, say("", "", {.text = fmt::format("it has not yet run well for {}", needed)}));
  }
  return reason;
}

pb::Reason explain_disconnection(inquiry& asking, const state::allocation& member) {
  const auto since = member.observed().unknown_since();
  const auto patience = member.placement->lost_after();
  auto reason =
      about(member, {.wait = "disconnected",
                     .text = "may or may not be running",
                     .since = since,
                     .deadline = patience > 0 ? to_nanos(later(from_nanos(since), patience)) : 0,
                     .ends = patience > 0 ? "its node returns, or it counts as lost at its deadline"
                                          : "its node returns or is purged"});
  ask_node(asking, reason, member);
  return reason;
}

members siblings_of(const dossier& file, const state::allocation& member,
                    const std::function<bool(const state::allocation&)>& matches) {
  members found;
  for (const auto& other : file.allocations) {
    if (other.id() != member.id() && other.wanted() && matches(other) &&
        other.placement->task_group() == member.placement->task_group()) {
      found.push_back(&other);
    }
  }
  return found;
}

void add_unproven(inquiry& asking, pb::Reason& reason, const dossier& file,
                  const state::allocation& member) {
  for (auto& cause : explain_unplaced(asking, file, member.placement->task_group())) {
    add_cause(reason, std::move(cause));
  }
  const auto unproven = siblings_of(file, member, [](const state::allocation& other) {
    return other.status() != pb::CLIENT_RUNNING ||
           (other.placement->has_health_watch() && !is_healthy(other));
  });
  add_causes(reason, unproven, [&](const auto& other) { return explain_alone(asking, other); });
}

pb::Reason explain_eviction(inquiry& asking, const dossier& file, const state::allocation& member) {
  const auto node = asking.records.find_by_id<pb::Node>(member.placement->node_id());
  const auto& drain = node ? node->drain_strategy() : pb::DrainStrategy::default_instance();
  saying said{.wait = "batch-drain",
              .text = "is batch work, which a drain lets finish",
              .since = drain.started_at(),
              .deadline = drain.force_deadline(),
              .ends = "it finishes, or the drain's deadline stops it"};
  if (state::runs_once(member.placement->job_type())) return about(member, std::move(said));
  said.wait = "migration-pace";
  said.text = fmt::format("waits for its turn to leave its draining node (max_parallel is {})",
                          file.group(member.placement->task_group()).migrate().max_parallel());
  said.ends = "enough of its group is healthy, or the drain's deadline stops it";
  auto reason = about(member, std::move(said));
  add_unproven(asking, reason, file, member);
  return reason;
}

pb::Reason explain_turn(inquiry& asking, const dossier& file, const state::allocation& member) {
  auto reason =
      about(member, {.wait = "update-turn",
                     .text = fmt::format("runs version {} and waits to be updated to {}",
                                         member.placement->job_version(), file.head->version()),
                     .since = file.head->submit_time()});
  if (file.deployment && file.deployment->job_revision() == file.head->revision()) {
    add_cause(reason, explain_deployment(asking, *file.deployment));
  } else {
    reason.set_ends("the allocations that were updated before it are healthy");
    add_unproven(asking, reason, file, member);
  }
  return reason;
}

bool is_hidden(const inquiry& asking, const state::allocation& member) {
  return !asking.asker.sees_jobs(member.placement->namespace_());
}

bool is_steady(const state::allocation& member) {
  return is_live(member) && member.status() == pb::CLIENT_RUNNING && !awaits_health(member) &&
         !has_pending_task(member);
}

}  // namespace

bool is_unsettled(const dossier& file, const state::allocation& member) {
  if (member.finished()) return member.wanted() && member.status() != pb::CLIENT_COMPLETE;
  return !is_steady(member) || member.observed().eviction() != pb::EVICTION_NONE ||
         is_outdated(file, member);
}

pb::Reason explain_alone(inquiry& asking, const state::allocation& member) {
  if (is_hidden(asking, member)) {
    return say("", "",
               {.text = "an allocation is in the way, in a namespace that you may not read"});
  }
  if (member.finished()) return explain_ending(asking, member);
  if (member.status() == pb::CLIENT_UNKNOWN) return explain_disconnection(asking, member);
  if (!member.wanted()) {
    auto reason = about(
        member, {.wait = "stop",
                 .text = fmt::format("is stopping ({})", member.placement->desired_description()),
                 .since = member.placement->modify_time(),
                 .ends = "its tasks have ended"});
    ask_node(asking, reason, member);
    return reason;
  }
  if (member.status() == pb::CLIENT_PENDING) return explain_start(asking, member);
  if (awaits_health(member)) return explain_health(asking, member);

  const bool unhealthy = is_unhealthy(member);
  auto reason = about(
      member,
      {.text = fmt::format("{} on node {:?}", unhealthy ? "was judged unhealthy" : "is running",
                           member.placement->node_name()),
       .since = unhealthy ? member.verdict()->time() : 0});
  if (ask_node(asking, reason, member) && !unhealthy) {
    reason.set_text(reason.text() + ", but not all of it is settled");
  }
  return reason;
}

pb::Reason explain_allocation(inquiry& asking, const state::allocation& member) {
  if (!is_steady(member) || is_hidden(asking, member)) return explain_alone(asking, member);
  const auto& placement = *member.placement;
  const auto head = asking.records.find<pb::JobHead>(state::job_of(placement));
  const bool is_canary = placement.role() == pb::ROLE_CANARY;
  const bool is_evicted = member.observed().eviction() != pb::EVICTION_NONE;
  // Most stop here, without reading their job's other allocations.
  if (!head || (!is_canary && !is_evicted && placement.job_revision() == head->revision())) {
    return explain_alone(asking, member);
  }
  const auto& file = asking.file_on(state::job_of(placement));
  if (is_evicted) return explain_eviction(asking, file, member);
  if (is_outdated(file, member)) return explain_turn(asking, file, member);
  auto reason = about(member, {.wait = "canary", .text = "is a canary that has not been promoted"});
  if (file.deployment) add_cause(reason, explain_deployment(asking, *file.deployment));
  return reason;
}

}  // namespace troupe::why
