#include "actors/runtime/supervisor.hpp"

#include <spdlog/spdlog.h>
#include <algorithm>
#include <caf/abstract_actor.hpp>
#include <caf/make_message.hpp>
#include <caf/message_id.hpp>

#include "actors/runtime/trace.hpp"

namespace troupe::runtime {
namespace {

using namespace std::chrono_literals;

constexpr duration first_back_off = 5ms;
constexpr int failures_before_quarantine = 10;
constexpr duration quarantine = 1min;
// Failures further apart than this are not in a row.
constexpr duration forgiveness = 10s;
constexpr std::size_t children_per_spare = 32;

void post(const caf::strong_actor_ptr& handle, caf::message message) {
  handle->enqueue(nullptr, caf::make_message_id(), std::move(message), nullptr);
}

}  // namespace

supervisor::supervisor(system& actors, supervision policy, spawner spawn, when_idle habit)
    : actors_(actors),
      kind_(policy.kind),
      habit_(habit),
      hooks_(std::make_shared<hooks>(hooks{std::move(policy), std::move(spawn)})) {}

void supervisor::launch(std::shared_ptr<life> fresh, child& entry) {
  entry.current = std::move(fresh);
  entry.current->place = &entry;
  embody(entry);
}

void supervisor::embody(child& entry) {
  if (!spares_.empty()) {
    entry.handle = std::move(spares_.back());
    spares_.pop_back();
  }
  hooks_->spawn(*this, entry);
}

postmark supervisor::stamp() const { return {actors_.rough_now(), current_step()}; }

void supervisor::route(std::unique_lock<std::mutex>& lock, child& entry, caf::message message) {
  ++accepted_;
  if (++entry.current->routed - entry.current->consumed == actor_status::crowd) {
    crowded_[entry.current->key] = actors_.now();
  }
  if (!entry.handle) embody(entry);
  const auto handle = entry.handle;
  lock.unlock();
  post(handle, std::move(message));
}

// Messages and handles are dropped with the lock free: destroying one can answer a caller.
void supervisor::send(const std::string& key, caf::message message) {
  std::unique_lock lock(mutex_);
  if (stopped_) return;
  auto found = children_.find(key);
  if (found == children_.end()) {
    const auto fresh = std::make_shared<life>(key, actors_.rough_now());
    found = children_.try_emplace(fresh->key).first;
    launch(fresh, found->second);
  }
  auto& entry = found->second;
  if (entry.current) return route(lock, entry, std::move(message));
  if (entry.history->quarantined) return;
  ++accepted_;
  entry.history->parked.push_back(std::move(message));
}

void supervisor::wake(const std::string& key) { send(key, caf::make_message(tick{})); }

void supervisor::send_to(const life& whose, caf::message message) {
  std::unique_lock lock(mutex_);
  if (auto* entry = find(whose)) route(lock, *entry, std::move(message));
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

bool supervisor::revive(const std::string& key) { return begin_restart(key, std::nullopt); }

void supervisor::count(duration took) {
  handled_.fetch_add(1, std::memory_order_relaxed);
  busy_.fetch_add(took.count(), std::memory_order_relaxed);
}

void supervisor::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  const auto ended = std::exchange(children_, {});
  const auto unused = std::exchange(spares_, {});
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
    if (entry == nullptr || whose->routed != consumed) return;
    whose->place = nullptr;
    self.crowded_.erase(whose->key);
    const auto retired = self.children_.extract(whose->key);
    lock.unlock();
  });
}

bool supervisor::rest(const life& whose) {
  if (habit_ == when_idle::wait) return false;
  const std::lock_guard lock(mutex_);
  auto* entry = find(whose);
  if (entry == nullptr || whose.routed != whose.consumed) return false;
  // Not the last handle: the actor is running this.
  auto handle = std::exchange(entry->handle, nullptr);
  if (spares_.size() < children_.size() / children_per_spare) spares_.push_back(std::move(handle));
  return true;
}

void supervisor::failed(const life& whose, std::string reason) {
  std::unique_lock lock(mutex_);
  auto* entry = find(whose);
  if (entry == nullptr) return;
  accepted_ -= whose.routed - whose.consumed - 1;  // The one that it failed on counts as handled.
  // Neither is the last one: the actor is running this.
  entry->handle = nullptr;
  entry->body = nullptr;
  if (!entry->history) entry->history = std::make_unique<failures>();
  entry->current->place = nullptr;
  entry->history->ended = std::exchange(entry->current, nullptr);

  auto& history = *entry->history;
  const auto now = actors_.now();
  const bool was_quarantined = history.in_a_row >= failures_before_quarantine;
  const auto idle = now - history.latest - (was_quarantined ? quarantine : 0s);
  history.in_a_row = idle > forgiveness ? 1 : history.in_a_row + 1;
  history.quarantined = history.in_a_row >= failures_before_quarantine;
  history.latest = now;
  history.reason = std::move(reason);
  const auto number = ++history.total;
  ++restarts_;
  if (history.quarantined) ++quarantined_;

  const auto delay =
      history.quarantined ? quarantine : first_back_off * (1 << (history.in_a_row - 1));
  history.restart_at = now + delay;
  history.backing_off = true;
  spdlog::error("{} actor {:?} failed{}: {}", kind_, whose.key,
                history.quarantined ? " again and is quarantined" : "", history.reason);
  const auto given = hooks_;
  lock.unlock();
  if (given->policy.on_failure) given->policy.on_failure(whose.key);
  actors_.after(delay, [weak = weak_from_this(), key = whose.key, number] {
    if (const auto self = weak.lock()) self->begin_restart(key, number);
  });
}

// A back-off that an operator cut short still ends, so it names the failure that it was for.
bool supervisor::begin_restart(const std::string& key, std::optional<std::uint64_t> after_failure) {
  {
    // The gate covers only what was dropped before it, so messages must be kept from here on.
    const std::lock_guard lock(mutex_);
    const auto found = children_.find(key);
    if (found == children_.end() || found->second.current) return false;
    auto& history = *found->second.history;
    if (!history.backing_off || after_failure.value_or(history.total) != history.total) return true;
    history.backing_off = false;
    if (std::exchange(history.quarantined, false)) --quarantined_;
  }
  after_gate([key](supervisor& self) { self.finish_restart(key); });
  return true;
}

void supervisor::finish_restart(const std::string& key) {
  const std::lock_guard lock(mutex_);
  if (stopped_) return;
  auto kept = children_.extract(key);
  const auto ended = std::exchange(kept.mapped().history->ended, nullptr);
  const auto fresh = std::make_shared<life>(*ended, actors_.now());
  kept.key() = fresh->key;
  auto& entry = children_.insert(std::move(kept)).position->second;
  launch(fresh, entry);
  auto waiting = std::exchange(entry.history->parked, {});
  waiting.push_back(caf::make_message(tick{}));
  ++accepted_;
  fresh->routed = waiting.size();
  for (auto& message : waiting) post(entry.handle, std::move(message));
}

}  // namespace troupe::runtime
