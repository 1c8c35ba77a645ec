// The supervisor's answers to those who look.
#include <algorithm>

#include "actors/runtime/supervisor.hpp"

namespace troupe::runtime {
namespace {

// The lock is let go after this many, so that senders wait a fraction of a millisecond.
constexpr std::size_t buckets_at_a_time = 256;

}  // namespace

std::shared_ptr<const life> supervisor::describe(const child& entry, actor_status& into) const {
  static const failures none;
  const auto& history = entry.history ? *entry.history : none;
  const auto& own = entry.current ? entry.current : history.ended;
  into.mailbox = entry.current ? own->routed - own->consumed : history.parked.size();
  const auto crowded =
      into.mailbox < actor_status::crowd ? crowded_.end() : crowded_.find(own->key);
  into.crowded_since = crowded == crowded_.end() ? std::nullopt : std::optional(crowded->second);
  into.restarts = history.total;
  into.failures_in_a_row = history.in_a_row;
  into.quarantined = history.quarantined;
  into.last_failure = history.reason;
  into.failed_at = history.latest;
  into.restart_at = entry.current ? std::nullopt : std::optional(history.restart_at);
  return own;
}

void supervisor::visit(const std::function<void(const actor_status&)>& see) const {
  const auto now = actors_.now();
  std::vector<actor_status> batch;
  std::vector<std::shared_ptr<const life>> lives;
  // If the table grows meanwhile, an actor is known to have been seen by its bucket in an old one.
  struct pass {
    std::size_t buckets = 0;
    std::size_t done = 0;
  };
  std::vector<pass> earlier;
  const auto was_seen = [&](std::string_view key) {
    return std::ranges::any_of(earlier, [&](const pass& old) {
      return std::hash<std::string_view>()(key) % old.buckets < old.done;
    });
  };
  pass present;
  do {
    std::unique_lock lock(mutex_);
    if (present.buckets != children_.bucket_count()) {
      if (present.done > 0) earlier.push_back(present);
      present = {.buckets = children_.bucket_count()};
    }
    const auto end = std::min(present.buckets, present.done + buckets_at_a_time);
    for (auto& bucket = present.done; bucket < end; ++bucket) {
      for (auto each = children_.begin(bucket); each != children_.end(bucket); ++each) {
        if (was_seen(each->first)) continue;
        if (batch.size() == lives.size()) batch.emplace_back();
        lives.push_back(describe(each->second, batch[lives.size()]));
      }
    }
    lock.unlock();
    for (std::size_t i = 0; i < lives.size(); ++i) {
      batch[i].key = lives[i]->key;
      lives[i]->signs.read(batch[i], now, false);
      see(batch[i]);
    }
    lives.clear();
  } while (present.done < present.buckets);
}

std::vector<actor_status> supervisor::list() const {
  std::vector<actor_status> all;
  visit([&](const actor_status& each) { all.push_back(each); });
  std::ranges::sort(all, {}, &actor_status::key);
  return all;
}

std::optional<actor_status> supervisor::status_of(const std::string& key) const {
  actor_status status{.key = key};
  std::unique_lock lock(mutex_);
  const auto found = children_.find(key);
  if (found == children_.end()) return std::nullopt;
  const auto own = describe(found->second, status);
  lock.unlock();
  own->signs.read(status, actors_.now(), true);
  return status;
}

kind_totals supervisor::totals() const {
  const std::lock_guard lock(mutex_);
  const auto handled = handled_.load();
  return {.actors = children_.size(),
          .quarantined = quarantined_,
          .mailbox = accepted_ - std::min(handled, accepted_),
          .messages = handled,
          .restarts = restarts_,
          .busy = duration(busy_.load())};
}

}  // namespace troupe::runtime
