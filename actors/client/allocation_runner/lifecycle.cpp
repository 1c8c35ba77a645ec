#include "actors/client/allocation_runner/lifecycle.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <functional>

namespace troupe::client::allocation_runner {
namespace {

const pb::Task* first_task(const entry& own, const std::function<bool(const pb::Task&)>& matches) {
  const auto& tasks = own.group().tasks();
  const auto found = std::find_if(tasks.begin(), tasks.end(), matches);
  return found != tasks.end() ? &*found : nullptr;
}

const pb::LocalTask& record_of(const entry& own, const pb::Task& task) {
  return own.task(task.name()).record();
}

std::uint64_t round_of(const entry& own, const pb::Task& task) {
  const auto& rounds = own.progress().rounds();
  const auto found = rounds.find(task.name());
  return found != rounds.end() ? found->second : 0;
}

bool is_restarting(const entry& own, const pb::Task& task) {
  return record_of(own, task).round() < round_of(own, task);
}

bool does_the_work(const pb::Task& task) {
  return !is_sidecar(task) && hook_of(task) != hook::poststop;
}

int stop_rank(const pb::Task& task) {
  if (hook_of(task) == hook::poststop) return 3;
  if (task.leader()) return 0;
  return is_sidecar(task) ? 2 : 1;
}

order hold_for(const pb::Task& other, std::string_view what) {
  return {.reason = fmt::format("task \"{}\" has not {}", other.name(), what)};
}

order start_order(const entry& own, const pb::Task& task) {
  if (const auto* other = first_task(own, [&](auto& one) { return is_restarting(own, one); })) {
    return hold_for(*other, "stopped for its restart");
  }
  const auto when = hook_of(task);
  const auto* other = first_task(own, [&](const pb::Task& earlier) {
    if (hook_of(earlier) >= when) return false;
    const bool must_finish =
        when == hook::poststop || (hook_of(earlier) == hook::prestart && !is_sidecar(earlier));
    return must_finish ? !is_dead(own, earlier) : !record_of(own, earlier).started();
  });
  if (other == nullptr) return {.wanted = want::run, .reason = own.progress().disk_note()};
  const bool started = record_of(own, *other).started();
  return hold_for(*other, started ? "finished" : "started");
}

order stop_order(const entry& own, const pb::Task& task, const order& ending) {
  const bool poststop = hook_of(task) == hook::poststop;
  const auto* ran = first_task(own, [&](auto& one) { return record_of(own, one).run() > 0; });
  if (poststop && (own.disowned() || ran == nullptr)) return ending;
  const auto step = record_of(own, task).step();
  if (!poststop && (step == pb::STEP_WAITING || step == pb::STEP_PREPARING)) return ending;

  const auto* other = first_task(own, [&](const pb::Task& one) {
    return stop_rank(one) < stop_rank(task) && !is_dead(own, one);
  });
  if (other != nullptr) return hold_for(*other, "stopped");
  return poststop ? order{.wanted = want::run} : ending;
}

}  // namespace

bool is_dead(const entry& own, const pb::Task& task) {
  return record_of(own, task).step() == pb::STEP_DEAD && !is_restarting(own, task);
}

std::optional<order> ending_of(const entry& own) {
  order ending{.wanted = want::stop,
               .not_before = from_nanos(own.progress().stop_at()),
               .skip_delay = own.placement().no_shutdown_delay()};
  if (ending.skip_delay) ending.not_before = {};
  const auto because = [&](const char* type, std::string reason) {
    ending.event_type = type;
    ending.reason = std::move(reason);
    return ending;
  };
  if (own.assignment->abandoned()) {
    return because("Disconnected", "The servers have been out of reach for too long");
  }
  if (own.stopping()) return ending;

  const auto* failed = first_task(own, [&](const pb::Task& task) {
    return hook_of(task) != hook::poststop && is_dead(own, task) &&
           record_of(own, task).state().failed();
  });
  if (failed != nullptr) {
    ending.failed_sibling = failed->name();
    return because("Sibling Task Failed",
                   fmt::format("Task's sibling \"{}\" failed", failed->name()));
  }
  if (first_task(own, [&](auto& task) { return task.leader() && is_dead(own, task); }) != nullptr) {
    return because("Leader Task Dead", "The group's leader task has ended");
  }
  const auto* working =
      first_task(own, [&](auto& task) { return does_the_work(task) && !is_dead(own, task); });
  if (working == nullptr && first_task(own, does_the_work) != nullptr) {
    return because("Main Tasks Dead", "The group's main tasks have ended");
  }
  return std::nullopt;
}

orders direct_tasks(const entry& own, const std::optional<std::string>& held) {
  const auto ending = ending_of(own);
  orders given;
  for (const auto& task : own.group().tasks()) {
    auto next = ending ? stop_order(own, task, *ending) : start_order(own, task);
    if (held && next.wanted == want::run) next = {.reason = *held};
    next.round = round_of(own, task);
    given.emplace(task.name(), std::move(next));
  }
  return given;
}

}  // namespace troupe::client::allocation_runner
