#include "actors/runtime/vitals.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <thread>

namespace troupe::runtime {
namespace {

using namespace std::chrono_literals;
using seconds = std::chrono::duration<double>;

// Most allocations hear only a few things in their lives, so the long list is made on demand.
constexpr std::size_t short_memory = 4;
constexpr std::size_t long_memory = 24;

// What happened "lately" counts half as much after each of these, about four seconds.
constexpr duration half_life(std::int64_t{1} << 32);

std::uint32_t second_of(instant time) {
  return static_cast<std::uint32_t>(time.time_since_epoch() / 1s);
}
instant from_second(std::uint32_t second) { return instant(second * 1s); }

float faded(float amount, instant from, instant to) {
  const auto halvings = to.time_since_epoch() / half_life - from.time_since_epoch() / half_life;
  return halvings > 0 ? std::ldexp(amount, static_cast<int>(-halvings)) : amount;
}

}  // namespace

class vitals::hold {
 public:
  explicit hold(const vitals& of) : flag_(of.locked_) {
    while (flag_.test_and_set(std::memory_order_acquire)) std::this_thread::yield();
  }
  hold(const hold&) = delete;
  hold& operator=(const hold&) = delete;
  ~hold() { flag_.clear(std::memory_order_release); }

 private:
  std::atomic_flag& flag_;
};

vitals::vitals(instant now) : mark_(now), started_(second_of(now)) {}

vitals::vitals(instant now, const vitals& before) : vitals(now) {
  const hold held(before);
  busy_ = before.busy_;
  queued_ = before.queued_;
  messages_ = before.messages_;
  for (const auto& each : std::span(before.recent_.get(), before.remembered_)) remember(each);
}

void vitals::fade(instant now) {
  lately_messages_ = faded(lately_messages_, mark_, now);
  lately_busy_ = faded(lately_busy_, mark_, now);
  mark_ = now;
}

void vitals::begin(label message, instant now, duration queued) {
  const hold held(*this);
  fade(now);
  handling_ = message;
  queued_ += std::max(queued, duration::zero());
}

vitals::turn vitals::end(const standing& shown, instant now) {
  // Only the actor writes, so it may read without the lock.
  const turn done{handling_, std::max(now - mark_, duration::zero()), state_,
                  label_for(shown.state)};
  const auto waits_for = label_for(shown.waits_for);

  const hold held(*this);
  fade(now);
  ++messages_;
  ++lately_messages_;
  busy_ += done.took;
  lately_busy_ += static_cast<float>(seconds(std::min(done.took, half_life)).count());
  if (shown.since != instant()) {
    waiting_since_ = second_of(shown.since);
  } else if (waits_for != waits_for_) {
    waiting_since_ = second_of(now);
  }
  waits_for_ = waits_for;
  state_ = done.became;
  remember({.second = second_of(now),
            .millisecond = static_cast<std::uint16_t>(now.time_since_epoch() % 1s / 1ms),
            .message = std::exchange(handling_, label::none),
            .became = done.became == done.was ? label::none : done.became});
  return done;
}

void vitals::remember(entry added) {
  const std::span all(recent_.get(), remembered_);
  const auto is_plain = [](const entry& each) { return each.became == label::none; };
  if (!all.empty() && is_plain(added) && is_plain(all.back()) &&
      all.back().message == added.message &&
      all.back().times <= std::numeric_limits<std::uint16_t>::max() - added.times) {
    added.times += all.back().times;
    all.back() = added;
    return;
  }
  if (all.size() == long_memory) {
    // Transitions outlast chatter, up to half of the list.
    const auto older = all.first(long_memory / 2);
    const auto plain = std::ranges::find_if(older, is_plain);
    std::shift_left(plain == older.end() ? all.begin() : plain, all.end(), 1);
    all.back() = added;
    return;
  }
  if (all.empty() || all.size() == short_memory) {
    auto longer = std::make_unique<entry[]>(all.empty() ? short_memory : long_memory);
    std::ranges::copy(all, longer.get());
    recent_ = std::move(longer);
  }
  recent_[remembered_++] = added;
}

void vitals::read(actor_status& into, instant now, bool with_recent) const {
  into.recent.clear();
  if (with_recent) into.recent.reserve(long_memory);
  const auto timer = timer_.load();
  into.timer = timer == instant() ? std::nullopt : std::optional(timer);
  // All the halved periods together weigh as much as one whole one.
  const auto window = seconds(half_life + now.time_since_epoch() % half_life);

  const hold held(*this);
  const auto in_hand = handling_ == label::none ? 0s : std::max(now - mark_, duration::zero());
  into.started = from_second(started_);
  into.messages = messages_;
  into.busy = busy_ + in_hand;
  into.queued = queued_;
  into.rate = faded(lately_messages_, mark_, now) / window.count();
  into.load = std::min(1.0, (seconds(faded(lately_busy_, mark_, now)) + in_hand) / window);
  into.handling = text_of(handling_);
  into.since = mark_;
  into.state = text_of(state_);
  into.waits_for = text_of(waits_for_);
  into.waiting_since = from_second(waiting_since_);
  if (!with_recent) return;
  for (const auto& each : std::span(recent_.get(), remembered_)) {
    into.recent.push_back({.at = from_second(each.second) + each.millisecond * 1ms,
                           .message = text_of(each.message),
                           .times = each.times,
                           .became = text_of(each.became)});
  }
}

}  // namespace troupe::runtime
