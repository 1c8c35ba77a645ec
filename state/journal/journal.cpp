#include "state/journal/journal.hpp"

#include <pthread.h>
#include <spdlog/spdlog.h>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <limits>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "state/journal/consensus.hpp"
#include "state/store/layout.hpp"
#include "state/store/writes.hpp"

namespace troupe::state {
namespace {

// A change is never split, so one that is larger than this is an entry by itself.
constexpr std::size_t max_entry_bytes = std::size_t{4} << 20U;
constexpr std::size_t saturation_bytes = 8 * max_entry_bytes;

// Raft only compares times, so its clock must be one that never jumps.
instant steady_now() { return instant(std::chrono::steady_clock::now().time_since_epoch()); }

struct queued_change {
  change made;
  std::size_t bytes = 0;
};

// The changes of one log entry.
struct batch {
  std::uint64_t entry = 0;
  std::vector<change> changes;
  std::size_t bytes = 0;
};

}  // namespace

struct journal::core {
  core(store& records, const options& chosen)
      : target(&records), raft(*records.internals().file, chosen.address, chosen.seed) {}

  bool round(instant now) {
    if (ended) return false;
    latest = now;
    batch next = take_batch();
    if (started && next.changes.empty()) return false;
    std::uint64_t stored_index = 0;
    try {
      if (!std::exchange(started, true)) raft.start(now);
      if (!next.changes.empty()) {
        next.entry = raft.submit(encode_writes(next.changes), now);
        submitted.push_back(std::move(next));
      }
      raft.flush(now);
      if (raft.leading_term() != announced_term) stored_index = target->read().index();
    } catch (const std::exception& failed) {
      give_up(failed.what());
      return true;
    }
    while (!submitted.empty() && submitted.front().entry <= raft.applied()) {
      publish(submitted.front());
      submitted.pop_front();
    }
    if (raft.leading_term() != announced_term) {
      step_down();
      if (raft.leading_term() != 0) step_up({raft.leading_term(), stored_index});
    }
    return true;
  }

  batch take_batch() {
    batch taken;
    const std::lock_guard lock(mutex);
    while (!queue.empty() &&
           (taken.changes.empty() || taken.bytes + queue.front().bytes <= max_entry_bytes)) {
      taken.bytes += queue.front().bytes;
      taken.changes.push_back(std::move(queue.front().made));
      queue.pop_front();
    }
    return taken;
  }

  void publish(const batch& durable) {
    unapplied_bytes -= durable.bytes;
    tell(&listener::applied, std::span<const change>(durable.changes));
    const std::uint64_t index = durable.changes.back().index();
    {
      const std::lock_guard lock(mutex);
      applied.index = index;
    }
    release_waiters(index, true);
  }

  void release_waiters(std::uint64_t through, bool outcome) {
    std::vector<std::function<void(bool)>> due;
    {
      const std::lock_guard lock(mutex);
      while (!waiters.empty() && waiters.begin()->first <= through) {
        due.push_back(std::move(waiters.extract(waiters.begin()).mapped()));
      }
    }
    for (const auto& then : due) then(outcome);
  }

  void step_up(ticket first) {
    {
      const std::lock_guard lock(mutex);
      last = applied = first;
    }
    announced_term = first.term;
    tell(&listener::leadership, true);
  }

  void drop_unapplied() {
    {
      const std::lock_guard lock(mutex);
      last.term = 0;
      queue.clear();
      unapplied_bytes = 0;
    }
    submitted.clear();
    release_waiters(std::numeric_limits<std::uint64_t>::max(), false);
  }

  void step_down() {
    drop_unapplied();
    if (std::exchange(announced_term, 0) != 0) tell(&listener::leadership, false);
  }

  void end() {
    ended = true;
    step_down();
  }

  void give_up(std::string_view cause) {
    const error why{fault::internal,
                    fmt::format("the server's store failed, so it takes no more writes; all that "
                                "it acknowledged is kept: {}",
                                cause)};
    spdlog::critical("{}", why.message);
    end();
    tell(&listener::failed, why);
  }

  template <class Member, class Argument>
  void tell(Member member, const Argument& argument) const {
    for (const listener& each : listeners) {
      if (each.*member) (each.*member)(argument);
    }
  }

  void run() {
    pthread_setname_np(pthread_self(), "journal");
    std::unique_lock lock(mutex);
    while (!closed) {
      lock.unlock();
      round(steady_now());
      lock.lock();
      wake.wait(lock, [this] { return closed || !queue.empty(); });
    }
  }

  // Refuses further changes, and takes the driving over from the thread.
  void halt() {
    {
      const std::lock_guard lock(mutex);
      closed = true;
    }
    wake.notify_one();
    if (thread.joinable()) thread.join();
  }

  // For whoever drives the journal.
  store* target;
  consensus raft;
  std::vector<listener> listeners;
  std::deque<batch> submitted;
  std::uint64_t announced_term = 0;
  instant latest;
  bool started = false;
  bool ended = false;
  std::thread thread;

  // For every thread.
  std::mutex mutex;
  std::condition_variable wake;
  bool closed = false;
  ticket last;
  ticket applied;
  std::deque<queued_change> queue;
  std::multimap<std::uint64_t, std::function<void(bool)>> waiters;
  std::atomic<std::size_t> unapplied_bytes = 0;
};

result<std::unique_ptr<journal>> journal::open(store& target, const options& chosen) {
  try {
    return std::unique_ptr<journal>(new journal(std::make_unique<core>(target, chosen)));
  } catch (const std::exception& failed) {
    return fail(fault::internal, "cannot open the journal: {}", failed.what());
  }
}

journal::journal(std::unique_ptr<core> opened) : core_(std::move(opened)) {}

journal::~journal() {
  core_->halt();
  core_->drop_unapplied();
}

void journal::listen(listener added) { core_->listeners.push_back(std::move(added)); }

void journal::start() {
  core_->thread = std::thread([driven = core_.get()] { driven->run(); });
}

void journal::stop() {
  core_->halt();
  while (core_->started && core_->round(core_->latest)) {
  }
  core_->end();
}

bool journal::advance(instant now) { return core_->round(now); }

std::optional<ticket> journal::append(change& next, std::uint64_t term) {
  const std::size_t bytes = measure(next);
  std::unique_lock lock(core_->mutex);
  if (term == 0 || term != core_->last.term || core_->closed) return std::nullopt;
  if (!next.empty()) ++core_->last.index;
  const ticket given = core_->last;
  next.stamp(given.index);
  if (next.empty()) return given;
  core_->queue.push_back({next, bytes});
  core_->unapplied_bytes += bytes;
  lock.unlock();
  core_->wake.notify_one();
  return given;
}

ticket journal::last() const {
  const std::lock_guard lock(core_->mutex);
  return core_->last;
}

void journal::when_applied(ticket awaited, std::function<void(bool applied)> then) {
  std::unique_lock lock(core_->mutex);
  const bool known = awaited.term != 0 && awaited.term == core_->applied.term;
  const bool done = known && awaited.index <= core_->applied.index;
  if (known && !done && awaited.term == core_->last.term) {
    core_->waiters.emplace(awaited.index, std::move(then));
    return;
  }
  lock.unlock();
  then(done);
}

bool journal::saturated() const { return core_->unapplied_bytes > saturation_bytes; }

}  // namespace troupe::state
