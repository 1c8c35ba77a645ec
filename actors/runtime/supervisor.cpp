#include "actors/runtime/supervisor.hpp"

#include <spdlog/spdlog.h>
#include <algorithm>
#include <caf/abstract_actor.hpp>
#include <caf/make_message.hpp>
#include <caf/message_id.hpp>

namespace troupe::runtime {
namespace {

using namespace std::chrono_literals;

constexpr duration first_back_off = 5ms;
constexpr int failures_before_quarantine = 10;
constexpr duration quarantine = 1min;
// Failures further apart than this are not in a row.
constexpr duration forgiveness = 10s;

void post(const caf::strong_actor_ptr& handle, caf::message message) {
  handle->enqueue(nullptr, caf::make_message_id(), std::move(message), nullptr);
}

}  // namespace

supervisor::supervisor(system& actors, supervision policy, spawner spawn)
    : actors_(actors),
      kind_(policy.kind),
      hooks_(std::make_shared<hooks>(hooks{std::move(policy), std::move(spawn)})) {}

void supervisor::launch(const std::string& key, child& entry) {
  entry.current = std::make_shared<life>(key);
  entry.handle = hooks_->spawn(shared_from_this(), entry.current);
  entry.routed = 0;
}

// Messages and handles are dropped with the lock free: destroying one can answer a caller.
void supervisor::send(const std::string& key, caf::message message) {
  std::unique_lock lock(mutex_);
  if (stopped_) return;
  const auto [found, added] = children_.try_emplace(key);
  auto& entry = found->second;
  if (added) launch(key, entry);
  if (!entry.current) {
    if (!entry.history->quarantined) entry.history->parked.push_back(std::move(message));
    return;
  }
  ++entry.routed;
  const auto handle = entry.handle;
  lock.unlock();
  post(handle, std::move(message));
}

void supervisor::wake(const std::string& key) { send(key, caf::make_message(tick{})); }

supervisor::child* supervisor::find(const life& whose) {
  const auto found = children_.find(whose.key);
  const bool same = found != children_.end() && found->second.current.get() == &whose;
  return same ? &found->second : nullptr;
}

void supervisor::send_to(const life& whose, caf::message message) {
  std::unique_lock lock(mutex_);
  auto* entry = find(whose);
  if (entry == nullptr) return;
  ++entry->routed;
  const auto handle = entry->handle;
  lock.unlock();
  post(handle, std::move(message));
}

bool supervisor::kill(const std::string& key) {
  std::unique_lock lock(mutex_);
  const auto found = children_.find(key);
  if (found == children_.end() || !found->second.current) return false;
  const auto victim = found->second.current;
  victim->killed = true;
  lock.unlock();
  send_to(*victim, caf::make_message(tick{}));
  return true;
}

std::vector<actor_status> supervisor::list() const {
  std::vector<actor_status> all;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, entry] : children_) {
      auto& status = all.emplace_back(actor_status{.key = key});
      status.mailbox =
          entry.current ? entry.routed - entry.current->consumed : entry.history->parked.size();
      if (!entry.history) continue;
      status.restarts = entry.history->total;
      status.quarantined = entry.history->quarantined;
      status.last_failure = entry.history->reason;
    }
  }
  std::ranges::sort(all, {}, &actor_status::key);
  return all;
}

void supervisor::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  const auto ended = std::exchange(children_, {});
  const auto dropped = std::exchange(hooks_, nullptr);
  lock.unlock();
}

timer_id supervisor::schedule(const std::shared_ptr<life>& whose, duration delay, tick due) {
  return actors_.after(delay, [weak = weak_from_this(), whose, due] {
    if (const auto self = weak.lock()) self->send_to(*whose, caf::make_message(due));
  });
}

std::shared_ptr<const supervisor::hooks> supervisor::current_hooks() const {
  const std::lock_guard lock(mutex_);
  return hooks_;
}

void supervisor::after_gate(std::function<void(supervisor&)> then) {
  const auto given = current_hooks();
  if (!given) return;
  if (!given->policy.gate) return then(*this);
  given->policy.gate([weak = weak_from_this(), then = std::move(then)] {
    if (const auto self = weak.lock()) then(*self);
  });
}

void supervisor::retire(const std::shared_ptr<life>& whose) {
  after_gate([whose, consumed = whose->consumed.load()](supervisor& self) {
    std::unique_lock lock(self.mutex_);
    const auto* entry = self.find(*whose);
    if (entry == nullptr || entry->routed != consumed) return;
    const auto retired = self.children_.extract(whose->key);
    lock.unlock();
  });
}

void supervisor::failed(const life& whose, std::string reason) {
  std::unique_lock lock(mutex_);
  auto* entry = find(whose);
  if (entry == nullptr) return;
  entry->current = nullptr;
  entry->handle = nullptr;  // Not the last one: the actor is running this.
  if (!entry->history) entry->history = std::make_unique<failures>();

  auto& history = *entry->history;
  const auto now = actors_.now();
  const bool was_quarantined = history.in_a_row >= failures_before_quarantine;
  const auto idle = now - history.latest - (was_quarantined ? quarantine : 0s);
  history.in_a_row = idle > forgiveness ? 1 : history.in_a_row + 1;
  history.quarantined = history.in_a_row >= failures_before_quarantine;
  history.latest = now;
  history.reason = std::move(reason);
  ++history.total;

  const auto delay =
      history.quarantined ? quarantine : first_back_off * (1 << (history.in_a_row - 1));
  spdlog::error("{} actor {:?} failed{}: {}", kind_, whose.key,
                history.quarantined ? " again and is quarantined" : "", history.reason);
  const auto given = hooks_;
  lock.unlock();
  if (given->policy.on_failure) given->policy.on_failure(whose.key);
  actors_.after(delay, [weak = weak_from_this(), key = whose.key] {
    if (const auto self = weak.lock()) self->begin_restart(key);
  });
}

void supervisor::begin_restart(const std::string& key) {
  {
    // The gate covers only what was dropped before it, so messages must be kept from here on.
    const std::lock_guard lock(mutex_);
    if (stopped_) return;
    children_.at(key).history->quarantined = false;
  }
  after_gate([key](supervisor& self) { self.finish_restart(key); });
}

void supervisor::finish_restart(const std::string& key) {
  const std::lock_guard lock(mutex_);
  if (stopped_) return;
  auto& entry = children_.at(key);
  launch(key, entry);
  auto waiting = std::exchange(entry.history->parked, {});
  waiting.push_back(caf::make_message(tick{}));
  entry.routed = waiting.size();
  for (auto& message : waiting) post(entry.handle, std::move(message));
}

}  // namespace troupe::runtime
