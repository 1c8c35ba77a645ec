#include "actors/client/allocation_runner/logic.hpp"

#include <algorithm>

#include "actors/allocation/handover.hpp"
#include "actors/client/services/offer.hpp"
#include "actors/client/services/standing.hpp"
#include "state/base/utf8.hpp"

namespace troupe::client::allocation_runner {
namespace {

using namespace std::chrono_literals;

// The servers take an allocation to be pending anyway, so saying so is worth a write of theirs
// only if it lasts.
constexpr duration quiet_start = 250ms;
constexpr duration recheck_delay = 5s;

// The entry's progress, replaced by a copy that the caller may change until it shares the entry.
pb::LocalProgress& revise(entry& own) {
  auto copy = std::make_shared<pb::LocalProgress>(own.progress());
  own.stored_progress = copy;
  return *copy;
}

struct census {
  bool any_running = false;
  bool any_failed = false;
  bool any_begun = false;
  bool any_started = false;
  bool any_news = false;  // Something beyond being set up has happened.
  bool all_dead = true;
  std::uint64_t revisions = 0;
};

census count_tasks(const entry& own) {
  census seen;
  for (const auto& task : own.group().tasks()) {
    const auto& known = own.task(task.name());
    const auto& state = known.record().state();
    seen.any_running |= state.state() == pb::TASK_RUNNING;
    seen.any_failed |= state.failed();
    seen.any_begun |= known.record().run() > 0;
    seen.any_started |= state.started_at() != 0;
    seen.any_news |= state.state() != pb::TASK_PENDING || state.restarts() > 0;
    seen.all_dead &= is_dead(own, task);
    seen.revisions += known.record().revision();
  }
  return seen;
}

// Since when every task that should keep running has been running, and the checks that count have
// passed.
std::optional<instant> steady_since(const entry& own) {
  instant since;
  for (const auto& task : own.group().tasks()) {
    if (hook_of(task) != hook::main && !is_sidecar(task)) continue;
    const auto& record = own.task(task.name()).record();
    if (record.step() != pb::STEP_RUNNING) return std::nullopt;
    since = std::max(since, from_nanos(record.state().started_at()));
  }
  if (!services::watch_needs_checks(own)) return since;
  const auto& checked = own.services;
  if (!checked || checked->job_revision != own.placement().job_revision() ||
      !checked->healthy_since) {
    return std::nullopt;
  }
  return std::max(since, *checked->healthy_since);
}

// The servers unlist its services when the handover is over, and its shutdown_delay comes after.
bool hands_over(const entry& own) {
  return allocation::gave_way_to_canary(own.placement()) &&
         std::ranges::any_of(services::sources_of(own.group()), [](const services::source& from) {
           return from.block->provider() == "nomad" && !from.block->canary_tags().empty();
         });
}

// Until their attendant has looked, as just after a restart, the last report still holds.
const services::instances& listed_services(const entry& own) {
  static const services::instances none;
  if (!services::has_services(own)) return none;
  if (own.stopping()) return hands_over(own) ? own.progress().report().services() : none;
  return own.services ? own.services->listed : own.progress().report().services();
}

struct standing {
  pb::ClientStatus status = pb::CLIENT_PENDING;
  std::string description;
};

class decision {
 public:
  decision(entry& own, const situation& around)
      : own_(own), around_(around), tasks_(count_tasks(own)) {}

  step take() && {
    const auto waited = std::exchange(own_.waiting, std::nullopt);
    if (own_.finished()) return {};
    if (own_.progress().received_at() == 0) progress().set_received_at(to_nanos(around_.now));
    if (own_.stopping() && own_.progress().stop_at() == 0) {
      duration delay(own_.disowned() ? 0 : own_.group().shutdown_delay());
      if (hands_over(own_)) delay += allocation::handover_time;
      progress().set_stop_at(to_nanos(around_.now + delay));
    }
    await_predecessors();
    own_.cleared = tasks_.any_begun || (around_.informed && !own_.waiting);
    if (!own_.waiting) await_network();
    // So that Consul sends nobody to a port that has become the next allocation's.
    if (tasks_.all_dead && own_.services && own_.services->is_in_consul) {
      wait_for("Consul has not removed its services");
    }
    keep_since(own_.waiting, waited, around_.now);

    std::optional<std::string> held;
    if (own_.waiting) held = own_.waiting->reason;
    if (!around_.informed) held = "the servers have not confirmed it since the client started";
    step_.given = direct_tasks(own_, held);
    watch_health();
    report();
    return std::move(step_);
  }

 private:
  void await_predecessors() {
    if (!around_.awaited.empty()) {
      wait_for(fmt::format("allocation {} has not ended", state::short_id(around_.awaited)));
    } else if (own_.needs_disk()) {
      take_disk();
    }
  }

  // Its ports are the next allocation's once it has finished, so their forwarding must be gone.
  void await_network() {
    if (std::ranges::count(duties_for(own_.group()), duty::network) == 0) return;
    const auto& network = provision_of(own_.provided, duty::network);
    if (tasks_.all_dead ? network.released : network.ready) return;
    const auto* usual =
        tasks_.all_dead ? "its network is being removed" : "its network is being set up";
    wait_for(network.waiting ? network.waiting->reason : usual);
  }

  void take_disk() {
    const auto previous = state::short_id(own_.placement().previous_allocation());
    // Even one that is told to stop takes what is here, because its own successor will want it.
    if (around_.under_way == transfer::move || around_.disk == disk_place::here) {
      if (around_.under_way != transfer::move) step_.begin = transfer::move;
      wait_for(fmt::format("the data of allocation {} is being moved", previous));
      return;
    }
    const auto deadline = from_nanos(own_.progress().received_at()) + around_.migrate_deadline;
    if (around_.disk == disk_place::nowhere || !own_.group().ephemeral_disk().migrate() ||
        own_.stopping()) {
      progress().set_disk_settled(true);
    } else if (around_.now >= deadline) {
      progress().set_disk_settled(true);
      progress().set_disk_note(fmt::format(
          "Starting without the data of allocation {}, which did not arrive in time", previous));
    } else {
      wait_for(fmt::format("the data of allocation {} has not arrived from its node", previous),
               deadline);
      if (around_.under_way != transfer::none) return;
      if (around_.now >= around_.fetch_again_at) {
        step_.begin = transfer::fetch;
        step_.fetch_for = deadline - around_.now;
      } else {
        bring_forward(step_.wake_at, around_.fetch_again_at);
      }
    }
  }

  void watch_health() {
    const auto& watch = own_.placement().health_watch();
    if (watch.id() != own_.progress().watch_id()) {
      progress().set_watch_id(watch.id());
      progress().set_watch_seen_at(to_nanos(around_.now));
      progress().clear_health();
    }
    if (watch.id().empty() || watch.manual() || own_.progress().has_health()) return;
    if (tasks_.any_failed) {
      judge(false);
      return;
    }
    const auto since = steady_since(own_);
    if (!since || !own_.is_adopted() || ending_of(own_)) return;
    const auto due = std::max(*since, from_nanos(own_.progress().watch_seen_at())) +
                     duration(watch.min_healthy_time());
    if (around_.now >= due) {
      judge(true);
    } else {
      bring_forward(step_.wake_at, due);
    }
  }

  void judge(bool healthy) {
    auto& verdict = *progress().mutable_health();
    verdict.set_watch_id(own_.progress().watch_id());
    verdict.set_healthy(healthy);
    verdict.set_time(to_nanos(around_.now));
    judged_ = true;
  }

  // It counts as finished only once nothing of it runs, because that frees its resources.
  standing current_standing() const {
    if (tasks_.all_dead && !own_.waiting) {
      if (own_.assignment->abandoned()) {
        return {.status = pb::CLIENT_LOST,
                .description = "Stopped because the servers were out of reach"};
      }
      if (!own_.job && !own_.stopping()) {
        return {.status = pb::CLIENT_FAILED, .description = "The servers did not send its job"};
      }
      if (tasks_.any_failed) return {.status = pb::CLIENT_FAILED, .description = "Failed tasks"};
      return {.status = pb::CLIENT_COMPLETE, .description = "All tasks have completed"};
    }
    if (tasks_.any_running || (tasks_.any_started && ending_of(own_))) {
      return {.status = pb::CLIENT_RUNNING, .description = "Tasks are running"};
    }
    if (own_.waiting) return {.description = "Waiting because " + own_.waiting->reason};
    return {.description = "No tasks are running"};
  }

  void report() {
    const auto [status, description] = current_standing();
    const auto& last = own_.progress().report();
    const auto quiet_until = from_nanos(own_.progress().received_at()) + quiet_start;
    if (status == pb::CLIENT_PENDING && !tasks_.any_news && around_.now < quiet_until) {
      bring_forward(step_.wake_at, quiet_until);
      return;
    }
    const auto& listed = listed_services(own_);
    if (!judged_ && status == last.client_status() && description == last.client_description() &&
        tasks_.revisions == own_.progress().reported_revisions() &&
        services::are_same(listed, last.services())) {
      return;
    }

    pb::Report next;
    next.set_id(own_.placement().id());
    next.set_namespace_(own_.placement().namespace_());
    next.set_job_id(own_.placement().job_id());
    next.set_sequence(around_.sequence);
    next.set_client_status(status);
    next.set_client_description(description);
    for (const auto& task : own_.group().tasks()) {
      (*next.mutable_task_states())[task.name()] = own_.task(task.name()).record().state();
    }
    *next.mutable_services() = listed;
    if (own_.network) *next.mutable_network_status() = own_.network->status;
    if (own_.progress().has_health()) *next.mutable_health() = own_.progress().health();
    *progress().mutable_report() = std::move(next);
    progress().set_reported_revisions(tasks_.revisions);
  }

  void wait_for(std::string reason, std::optional<instant> until = std::nullopt) {
    own_.waiting = wait{.reason = std::move(reason), .until = until};
    bring_forward(step_.wake_at, until.value_or(around_.now + recheck_delay));
  }

  pb::LocalProgress& progress() {
    if (revised_ == nullptr) revised_ = &revise(own_);
    step_.changed = true;
    return *revised_;
  }

  entry& own_;
  const situation& around_;
  const census tasks_;
  pb::LocalProgress* revised_ = nullptr;
  bool judged_ = false;
  step step_;
};

}  // namespace

step decide(entry& own, const situation& around) { return decision(own, around).take(); }

void settle_disk(entry& own, const std::string& note) {
  auto& progress = revise(own);
  progress.set_disk_settled(true);
  if (note.empty()) return;
  progress.set_disk_note(
      mend_utf8(fmt::format("Starting without the data of allocation {}: {}",
                            state::short_id(own.placement().previous_allocation()), note)));
}

result<> request_restart(entry& own, const std::string& task, bool all_tasks) {
  if (!task.empty() && own.find_task(task) == nullptr) {
    return fail(fault::not_found, "the allocation has no task \"{}\"", task);
  }
  if (own.finished() || ending_of(own)) {
    return fail(fault::conflict, "the allocation has stopped, or is stopping");
  }
  std::vector<std::string> chosen;
  for (const auto& one : own.group().tasks()) {
    const auto& state = own.task(one.name()).record().state();
    // Naming a task that is waiting out its restart delay cuts the delay short.
    const bool live = state.state() == pb::TASK_RUNNING ||
                      (state.state() == pb::TASK_PENDING && state.restarts() > 0);
    if (hook_of(one) == hook::poststop) continue;
    if (task.empty() ? all_tasks || live : one.name() == task && live) chosen.push_back(one.name());
  }
  if (chosen.empty() && task.empty()) return fail(fault::conflict, "no task is running");
  if (chosen.empty()) return fail(fault::conflict, "task \"{}\" is not running", task);
  auto& rounds = *revise(own).mutable_rounds();
  for (const auto& name : chosen) ++rounds[name];
  return {};
}

bool must_await(const entry& own, const entry& predecessor) {
  if (predecessor.finished()) return false;
  const auto& id = predecessor.placement().id();
  const auto& named = own.placement().waits_for();
  if (std::find(named.begin(), named.end(), id) != named.end()) return true;
  // A canary runs beside its previous allocation, and outlives it.
  const bool begun = std::ranges::any_of(
      own.tasks, [](const auto& task) { return task.second.record().run() > 0; });
  return id == own.placement().previous_allocation() && predecessor.stopping() && !begun;
}

}  // namespace troupe::client::allocation_runner
