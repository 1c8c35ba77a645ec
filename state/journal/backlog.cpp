#include "state/journal/backlog.hpp"

#include <algorithm>
#include <limits>

#include "state/store/writes.hpp"

namespace troupe::state {
namespace {

// A change is never split, so one that is larger than this is an entry by itself.
constexpr std::size_t max_entry_bytes = std::size_t{4} << 20U;
constexpr std::size_t saturation_bytes = 8 * max_entry_bytes;

}  // namespace

std::optional<ticket> backlog::append(change& next, std::uint64_t term) {
  const std::size_t bytes = measure(next);
  std::unique_lock lock(mutex_);
  if (term == 0 || term != last_.term || closed_) return std::nullopt;
  if (!next.empty()) ++last_.index;
  const ticket given = last_;
  next.stamp(given.index);
  if (next.empty()) return given;
  queue_.push_back({next, bytes});
  unapplied_bytes_ += bytes;
  // With others before it, the taker is either at work or waiting for something else.
  if (queue_.size() > 1) return given;
  stirred_ = true;
  lock.unlock();
  wake_.notify_one();
  return given;
}

ticket backlog::last() const {
  const std::lock_guard lock(mutex_);
  return last_;
}

void backlog::when_applied(ticket awaited, std::function<void(bool applied)> then) {
  std::unique_lock lock(mutex_);
  const bool known = awaited.term != 0 && awaited.term == applied_.term;
  const bool done = known && awaited.index <= applied_.index;
  if (known && !done && awaited.term == last_.term) {
    auto place = waiters_.end();
    if (!waiters_.empty() && waiters_.back().index > awaited.index) {
      place = std::ranges::upper_bound(waiters_, awaited.index, {}, &waiter::index);
    }
    waiters_.insert(place, {awaited.index, std::move(then)});
    return;
  }
  lock.unlock();
  then(done);
}

bool backlog::saturated() const { return unapplied_bytes_ > saturation_bytes; }

void backlog::begin_spell(ticket first) {
  const std::lock_guard lock(mutex_);
  last_ = applied_ = first;
}

void backlog::end_spell() {
  std::unique_lock lock(mutex_);
  last_.term = 0;
  queue_.clear();
  unapplied_bytes_ = 0;
  tell_waiters(std::move(lock), std::numeric_limits<std::uint64_t>::max(), false);
}

void backlog::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
}

batch backlog::take(std::uint64_t through) {
  batch taken;
  const std::lock_guard lock(mutex_);
  while (!queue_.empty() && queue_.front().made.index() <= through &&
         (taken.changes.empty() || taken.bytes + queue_.front().bytes <= max_entry_bytes)) {
    taken.bytes += queue_.front().bytes;
    taken.changes.push_back(std::move(queue_.front().made));
    queue_.pop_front();
  }
  return taken;
}

void backlog::release(const batch& applied) {
  std::unique_lock lock(mutex_);
  unapplied_bytes_ -= applied.bytes;
  applied_.index = applied.changes.back().index();
  tell_waiters(std::move(lock), applied_.index, true);
}

std::uint64_t backlog::applied_index() const {
  const std::lock_guard lock(mutex_);
  return applied_.index;
}

bool backlog::wait(std::optional<duration> longest) {
  std::unique_lock lock(mutex_);
  const auto stirred = [this] { return stirred_; };
  if (longest) {
    wake_.wait_for(lock, *longest, stirred);
  } else {
    wake_.wait(lock, stirred);
  }
  return std::exchange(stirred_, false);
}

void backlog::stir() {
  {
    const std::lock_guard lock(mutex_);
    stirred_ = true;
  }
  wake_.notify_one();
}

void backlog::tell_waiters(std::unique_lock<std::mutex> lock, std::uint64_t through, bool outcome) {
  std::vector<std::function<void(bool)>> due;
  while (!waiters_.empty() && waiters_.front().index <= through) {
    due.push_back(std::move(waiters_.front().then));
    waiters_.pop_front();
  }
  lock.unlock();
  for (const auto& then : due) then(outcome);
}

}  // namespace troupe::state
