#include "actors/runtime/trace.hpp"

#include <algorithm>
#include <bitset>
#include <optional>
#include <unordered_map>

namespace troupe::runtime {
namespace {

// A message carries its cause in one word: the step's number, and a bit for each trace it is in.
using membership = std::bitset<tracer::most_traces>;

struct open_step {
  trace_step seen;
  membership traces;
  membership by_cause;  // Those that it is in because its sender was.
};

thread_local std::uint64_t current = 0;
thread_local open_step in_hand;

}  // namespace

struct tracer::trace {
  subject chosen;
  watcher tell;
  std::uint64_t first = 0;  // An earlier step's bit was for the trace that had this place before.
  // For each step that has begun and not been told, its effects that finished before it.
  std::unordered_map<std::uint64_t, std::vector<trace_step>> untold;

  void finish(trace_step step) {
    if (const auto cause = untold.find(step.cause); cause != untold.end()) {
      cause->second.push_back(std::move(step));
      return;
    }
    tell(step);
    const auto held = untold.extract(step.number);
    for (auto& effect : held.mapped()) finish(std::move(effect));
  }
};

std::shared_ptr<void> tracer::follow(subject chosen, watcher tell) {
  std::unique_lock lock(mutex_);
  const auto place = std::ranges::find(traces_, nullptr);
  if (place == traces_.end()) return nullptr;
  *place = std::make_shared<trace>(trace{std::move(chosen), std::move(tell), steps_ + 1});
  any_ = true;
  lock.unlock();
  return {this, [this, place](void* /*unused*/) {
            std::unique_lock ending(mutex_);
            const auto ended = std::move(*place);
            any_ = std::ranges::any_of(traces_, [](const auto& each) { return each != nullptr; });
            ending.unlock();
          }};
}

void tracer::begin(const std::string& kind, const std::string& key, std::uint64_t cause,
                   instant now) {
  if (!any_.load(std::memory_order_relaxed)) return;
  const auto sender = cause >> most_traces;
  const membership senders(cause);
  open_step step;
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < most_traces; ++i) {
    if (!traces_[i]) continue;
    step.by_cause[i] = senders[i] && sender >= traces_[i]->first;
    step.traces[i] = step.by_cause[i] || traces_[i]->chosen(kind, key);
    if (step.traces[i]) traces_[i]->untold[steps_ + 1];
  }
  if (step.traces.none()) return;
  step.seen = {.number = ++steps_, .cause = sender, .at = now, .kind = kind, .key = key};
  current = steps_ << most_traces | step.traces.to_ullong();
  in_hand = std::move(step);
}

void tracer::end(std::string_view message, duration took, std::string_view was,
                 std::string_view became) {
  current = 0;
  auto [seen, traces, by_cause] = std::move(in_hand);
  seen.message = message;
  seen.took = took;
  seen.was = was;
  seen.became = became;
  const auto sender = seen.cause;
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < most_traces; ++i) {
    if (!traces[i] || !traces_[i] || seen.number < traces_[i]->first) continue;
    seen.cause = by_cause[i] ? sender : 0;
    traces_[i]->finish(seen);
  }
}

std::uint64_t current_step() { return current; }

void note_in_trace(std::string text) {
  if (current != 0) in_hand.seen.notes.push_back(std::move(text));
}

}  // namespace troupe::runtime
